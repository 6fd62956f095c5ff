"""The arguments of `analyze` for surveys and rankings."""

from eigenlens.methods.interface import MethodParams

SurveyParams = MethodParams
