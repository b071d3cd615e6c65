"""What every function of the interface does around its own work."""

from collections.abc import Callable, Iterator
from contextlib import chdir, contextmanager
from functools import wraps
from typing import ParamSpec, TypeVar

from chordae.api.arguments import as_path, checked_arguments
from chordae.api.host_state import host_preserved
from chordae.core.disk import naming_a_full_disk
from chordae.core.environment import QUIET_LIBRARIES, owns_process, variables, working_in
from chordae.core.errors import ClusterError, InputError
from chordae.core.workspace import Workspace
from chordae.study.workspace.access import write_like_the_workspace

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")

_BAD_PATHS = (FileNotFoundError, FileExistsError, NotADirectoryError, IsADirectoryError, PermissionError)


def in_this_process(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """Checks the arguments, works in their or `self`'s `workspace`, and puts the caller's settings back."""

    @wraps(function)
    def call(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
        with host_preserved(), variables(QUIET_LIBRARIES), _plain_errors():
            arguments = checked_arguments(function, args, kwargs)
            folder = as_path(arguments.get("workspace") or getattr(arguments.get("self"), "workspace", None))
            if folder and not folder.is_dir():
                raise InputError(f"workspace: {folder} is not a folder.")
            with working_in(folder and folder.resolve()):
                write_like_the_workspace()
                untyped: Callable[..., Result] = function
                return untyped(**arguments)

    return call


def in_own_process(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """The same, in a child process unless this one is chordae's alone, as the command's is."""
    here = in_this_process(function)

    @wraps(function)
    def call(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
        if owns_process():
            return here(*args, **kwargs)
        from chordae.api.child_process import call_in_child

        return call_in_child(call, checked_arguments(function, args, kwargs))

    return call


@contextmanager
def at_workspace_root() -> Iterator[Workspace]:
    """The paths in params.yaml start there. Only for `in_own_process`."""
    with chdir((workspace := Workspace.find()).root):
        yield workspace


@contextmanager
def _plain_errors() -> Iterator[None]:
    try:
        with naming_a_full_disk():
            yield
    except _BAD_PATHS as error:
        raise InputError(f"{error.filename}: {error.strerror}.") from error
    except OSError as error:  # such as S3 out of reach
        raise ClusterError(str(error)) from error
