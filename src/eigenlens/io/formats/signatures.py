"""Tell a binary format by its first bytes."""

import re

from eigenlens.errors import InputError
from eigenlens.messages import tr

SIGNATURE_BYTES = 256
_READ = {
    "workbook": rb"PK\x03\x04|\xd0\xcf\x11\xe0",
    "parquet": rb"PAR1[^\w ,;\t|-]",
    "arrow": rb"ARROW1\0",
    "matlab": rb"MATLAB \d\.\d MAT-file",
    "hdf5": rb"\x89HDF\r\n",
    "read_sav": rb"\$FL[23]@",
    "read_dta": rb"<stata_dta>|[\x69-\x73][\x01\x02]\x01\0",
    "read_sas7bdat": rb"\0{12}\xc2\xea\x81\x60",
    "read_xport": rb"HEADER RECORD\*{7}LIB",
}
"""Those of statistical packages go by the name of pyreadstat's function."""
_UNREAD = {
    "SQLite": rb"SQLite format 3\0",
    "DuckDB": rb".{8}DUCK.\0",
    "Access": rb"\0\x01\0\0Standard (Jet|ACE)",
    "dBASE": rb"[\x03\x30\x83\x8b\xf5].[\x01-\x0c][\x01-\x1f].{8}\0\0",
    "R (.rds, .RData)": rb"RD[XAB][23]\n|X\n\0\0\0[\x02\x03]",
    "Python pickle": rb"\x80[\x02-\x05]",
    "NetCDF": rb"CDF[\x01\x02\x05]",
    "HDF4": rb"\x0e\x03\x13\x01",
    "LabVIEW TDMS": rb"TDSm.\0",
    "ASAM MDF": rb"MDF {5}\d",
    "FCS": rb"FCS\d\.\d {4}",
    "FITS": rb"SIMPLE  = ",
    "JMP": rb"\xff\xff\0\0[\x03\x07]\0\0\0",
    "Origin": rb"CPYU?A \d",
    "Avro": rb"Obj\x01",
    "ORC": rb"ORC[\0-\x08\x11]",
    "Feather 1": rb"FEA1\0",
    "Arrow stream": rb"\xff\xff\xff\xff",
    "PDF": rb"%PDF-",
    "PNG": rb"\x89PNG",
    "JPEG": rb"\xff\xd8\xff",
    "GIF": rb"GIF8[79]a",
    "TIFF": rb"II\*\0|MM\0\*",
    "WAV": rb"RIFF.{4}WAVE",
}
_ARCHIVES = {
    "7z": rb"7z\xbc\xaf",
    "RAR": rb"Rar!\x1a",
    "Zstandard": rb"\x28\xb5\x2f\xfd",
    "LZ4": rb"\x04\x22\x4d\x18",
    "tar": rb"[^\0\n]{1,99}\0+0{3}[0-7]{3}",
}


def binary_format(start: bytes) -> str | None:
    """The format, among those that are read, of a file that starts so."""
    return _matching(_READ, start)


def refuse_unread(start: bytes) -> None:
    """Name the format of what was to be text, and starts as a known binary format does."""
    if found := _matching(_UNREAD, start):
        raise InputError(
            tr(
                "its format is {format}, which eigenlens does not read; export the table as CSV, "
                "xlsx or Parquet",
                format=found,
            )
        )
    if found := _matching(_ARCHIVES, start):
        raise InputError(tr("it is a {format} archive; unpack it first", format=found))
    if binary_format(start):
        raise InputError(tr("it is a compressed file of a binary format; unpack it first"))


def _matching(signatures: dict[str, bytes], start: bytes) -> str | None:
    return next((name for name, mark in signatures.items() if re.match(mark, start, re.S)), None)
