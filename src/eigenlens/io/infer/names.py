"""What a column's name suggests: the one table of words that roles and layouts go by."""

import re
from typing import Literal, TypeAlias

Meaning: TypeAlias = Literal[
    "identifier", "numbering", "time", "date", "outcome", "category", "tag", "value", "quality",
    "unit", "description", "axis", "variables", "observations", "annotation",
    "numbered sample", "metadata",
]  # fmt: skip

NAMES: dict[Meaning, str] = {
    # The roles of columns.
    "identifier": (
        r"(.* )?(id|uuid|zip|zip ?code|postcode|phone|serial)|.*(编号|序号|代码|编码|学号)"
    ),
    "numbering": r"(.* )?(no|nr|num|number|index|idx|row|obs|sample|run)|#|unnamed.*|.*(?<!信)号",
    "time": (
        r"(.* )?(time|date|datetime|timestamp|epoch|unix|utc|ts|zeit|datum|cycle|elapsed)( .*)?"
        r"|t( m?s| ?stamp)?|.*(时间|日期|时刻).*"
    ),
    "date": r".*((?<!to )\bdate\b|日期).*",
    "outcome": (
        r"(.* )?(anomal\w*|change ?point|outlier|attack|fault|faulty|failure|alarm|flag|label"
        r"|target|class)( (number|code|type))?|.*(标签|异常|故障|类别)"
    ),
    "category": (
        r"(.* )?(type|group|category|channel|region|zone|site|species|sex|gender|cluster|segment"
        r"|mode|status|state|batch|lot|shift|code|origin|season|weekday|quarter)"
        r"|.*(类型|分组|组别|性别|状态|地区)"
    ),
    # The columns of a long export.
    "tag": (
        r"(.* )?(tag|point|sensor|signal|channel|parameter|variable|var|metric|indicator|item"
        r"|series|analyte|node|field|measurement)( ?(name|id|code|path))?|name"
        r"|(位号|测点|点位|标签|变量|参数|指标|通道|传感器|点)(名称?|编码|编号|id)?"
    ),
    "value": (
        r"((tag|var|float|obs|sensor|raw|measured|numeric|result) ?)?(value|val)|reading|wert"
        r"|(数|测量|监测|指标)?值|读数"
    ),
    "quality": (
        r"(.* )?(quality|qual|status|validity|data ?integrity)( ?(code|flag))?|q"
        r"|.*(质量|品质|状态)[码戳位]?"
    ),
    "unit": r"(.* )?(units?|uom|eu)|.*单位",
    "description": r"(.* )?(description|descriptor|desc)|.*描述",
    # The first column of a table that may have its variables in rows.
    "axis": (
        r"(.* )?(wave ?(length|number)s?|lambda|raman shift|chemical shift|frequency|freq|m z"
        r"|2 ?theta|nm|cm 1|cm⁻¹|1 cm)( .*)?|ppm|λ.*|2θ.*|.*(波长|波数|拉曼位移|频率).*"
    ),
    "variables": (
        r"(gene|transcript|probe( ?set)?|protein|metabolite|feature|#?otu|asv|taxon|variable"
        r"|analyte|indicator|parameter|sensor|tag)s? ?(id|name|symbol)?|id ref"
        r"|(指标|变量|基因|位号)(名称?)?"
    ),
    "observations": (
        r"(.* )?(country|province|state|region|city|county|district|area|company|firm|store|site"
        r"|station|customer|product|sample|subject|patient|entity)( ?(id|name|code|no))?"
        r"|.*(地区|省|市|县|国家|区域|公司|企业|样本|样品|站点).*"
    ),
    "annotation": r"(gene |effective )?length|chr(om(osome)?)?|start|end|strand|entrez.*",
    # The other columns of such a table.
    "numbered sample": r"(sample|specimen|patient|样品|样本|试样) ?(no |#)?\d+",
    # The first cell of a row between the header and the data.
    "metadata": (
        r"units?|lo[dqr]|mdl|data ?type|(detection|reporting|lower|upper|high|low) limit|[ul][sc]l"
        r"|tolerance|单位|检出限|上限|下限"
    ),
}
"""Each pattern matches a whole name, as `words_of` spells it."""

_PATTERNS = {meaning: re.compile(pattern) for meaning, pattern in NAMES.items()}


def words_of(name: str) -> str:
    """A name in lower case with its words apart.

    >>> words_of("customerID"), words_of("Wavenumber (cm-1)")
    ('customer id', 'wavenumber cm 1')
    """
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return " ".join(re.split(r"[\s_.:()\[\]/-]+", spaced)).strip().lower()


def means(words: str, meaning: Meaning) -> bool:
    """Whether a name, as `words_of` spells it, has this meaning."""
    return bool(_PATTERNS[meaning].fullmatch(words))
