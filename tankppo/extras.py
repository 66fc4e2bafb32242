"""Libraries that only some users install."""

import importlib
import shlex
import sys
from typing import Any

from tankppo.errors import UserError


def import_extra(module: str, extra: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        install = f"{shlex.quote(sys.executable)} -m pip install '.[{extra}]'"
        raise UserError(f"this needs the extra `{extra}` ({error}). In tankppo's folder, run:  {install}") from error
