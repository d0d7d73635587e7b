"""Types of the native module, with one file for each in src/bindings."""

from . import builder as builder
from ._check import *
from ._convert import *
from ._cut import *
from ._ebm import *
from ._graph import *
from ._infer import *
from ._model import *
from ._optimize import *
from ._report import *
from ._script import *
from ._user_rules import *

version: str
