"""Runs a script for `hindtrace script -s`, as run_script.py SOCKET SCRIPT [ARGUMENT]...

src/script/python/python.h describes what goes over the socket. This imports little, since a script
waits for it.
"""

from __future__ import annotations

import gc
import os
import pickle
import re
import signal
import sys
from importlib.machinery import ModuleSpec, PathFinder
from types import CodeType, ModuleType

import perf_trace_context  # type: ignore[import]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

OWN_FOLDER = os.path.dirname(os.path.abspath(__file__))
PERF_FOLDERS = ["/usr/lib/perf-core", "/usr/libexec/perf-core"]


def fail(message: str) -> NoReturn:
    sys.exit(f"hindtrace: {message}")


class Command:
    """The hindtrace that started this process."""

    def __init__(self, socket: int) -> None:
        os.set_inheritable(socket, False)
        self.requests = open(socket, "wb", closefd=False)
        self.answers = pickle.Unpickler(open(socket, "rb", closefd=False))

    def tell(self, request: str) -> None:
        self.requests.write(request.replace("\n", " ").encode() + b"\n")

    def ask(self, request: str) -> Any:
        try:
            self.tell(request)
            self.requests.flush()
            return self.answers.load()
        except (EOFError, ConnectionError):
            # It has failed, and says why. Any summary from the script would be wrong.
            sys.stdout.flush()
            os._exit(1)


class Finder:
    """Finds a few modules in a folder whose other contents must not hide a script's."""

    def __init__(self, folder: str, *names: str) -> None:
        self.folder, self.names = folder, names

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        return PathFinder.find_spec(name, [self.folder]) if name in self.names else None


def perf_folder(script: str) -> str:
    """Scripts look there for perf's modules, and fail if the environment does not name it."""
    folder = os.path.dirname(os.path.abspath(script))
    if os.path.isdir(os.path.join(folder, "Perf-Trace-Util")):
        return os.path.dirname(os.path.dirname(folder))
    return next(filter(os.path.isdir, PERF_FOLDERS), OWN_FOLDER)


def refuse_database(script: str) -> NoReturn:
    fail(f"{script} sets perf_db_export_mode, which is not supported; "
         "hindtrace export -o FILE.db writes perf's tables")


def compile_script(script: str) -> CodeType:
    shipped = os.path.join(os.environ["PERF_EXEC_PATH"], "scripts", "python", script)
    path = shipped if not os.path.exists(script) and os.path.isfile(shipped) else script
    try:
        with open(path, "rb") as file:
            source = file.read()
    except OSError as error:
        fail(f"cannot read the script {script}: {error.strerror}")
    # Such a script makes its database as it loads.
    if re.search(rb"^perf_db_export_mode *= *True", source, re.MULTILINE):
        refuse_database(script)
    sys.path[0] = os.path.dirname(os.path.realpath(path))
    code: CodeType = compile(source, path, "exec", dont_inherit=True)
    return code


def print_bytes(text: bytes) -> None:
    sys.stdout.write(text.decode(errors="replace"))


def finish_after_interrupt(*_: object) -> None:
    """The command has got it too, and sends no more calls. A second one ends both."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def make_calls(command: Command, functions: dict[str, Any]) -> None:
    for name, function in list(functions.items()):
        if callable(function) and name.isidentifier():
            code = getattr(function, "__code__", None)
            command.tell(f"function {name} {code.co_argcount if type(code) is CodeType else 0}")
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, finish_after_interrupt)

    context = perf_trace_context.perf_script_context
    while True:
        # The new calls take the place of as many old ones, which need not set off a collection.
        collects = gc.isenabled()
        gc.disable()
        calls = command.ask("calls")
        if collects:
            gc.enable()
        if calls is None:
            return
        for name, context.sample, arguments in calls:
            functions[name](*arguments)


def run(command: Command, script: str) -> None:
    os.environ.setdefault("PERF_EXEC_PATH", perf_folder(script))
    code = compile_script(script)
    sys.meta_path.insert(0, Finder(os.path.dirname(os.path.dirname(OWN_FOLDER)), "hindtrace"))
    # Last, so that a script which names a folder for these gets the ones that it asked for.
    sys.meta_path.append(Finder(OWN_FOLDER, "Core", "Util", "EventClass"))

    main = ModuleType("__main__")
    functions = vars(main)
    functions.update(__file__=code.co_filename, __hindtrace_print__=print_bytes,
                     perf_script_context=perf_trace_context.perf_script_context)
    sys.modules["__hindtrace_main__"], sys.modules["__main__"] = sys.modules["__main__"], main
    perf_trace_context.perf_script_context.ask = command.ask

    print_bytes(command.ask("start"))
    exec(code, functions)
    if functions.get("perf_db_export_mode"):
        refuse_database(script)
    if "trace_begin" in functions:
        functions["trace_begin"]()
    make_calls(command, functions)
    if "trace_end" in functions:
        functions["trace_end"]()
    sys.stdout.flush()


def output_is_closed() -> bool:
    import select
    poller = select.poll()
    poller.register(1, 0)
    return bool(poller.poll(0))


def main() -> None:
    socket, sys.argv = int(sys.argv[1]), sys.argv[2:]
    try:
        run(Command(socket), sys.argv[0])
    except (Exception, KeyboardInterrupt) as error:
        # As for the command, a reader that has had enough is no error.
        if isinstance(error, BrokenPipeError) and output_is_closed():
            os._exit(0)
        trace = error.__traceback__
        while trace and trace.tb_frame.f_globals is globals():
            trace = trace.tb_next
        sys.excepthook(type(error), error.with_traceback(trace), trace)
        sys.exit(1)


if __name__ == "__main__":
    main()
