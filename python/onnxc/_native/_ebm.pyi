from ._model import Model

class EbmOptions:
    dtypes: dict[str, str]
    matrix_name: str
    matrix_dtype: str
    missing_text: str
    predict_proba: bool
    explain: bool
    float64: bool
    tree_form: bool
    opset: int
    name: str
    prediction_name: str
    probabilities_name: str
    explain_name: str

def convert_ebm(json: bytes, options: EbmOptions, source: str, /) -> Model: ...
