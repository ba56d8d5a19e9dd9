"""What the names of files say: which belong to one run, and which runs repeat one another."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from itertools import takewhile

from jettop.analysis.runs.schema import RunEntry


def _word(pattern: str) -> re.Pattern[str]:
    """Matches a whole word of a name, with one of the separators beside it."""
    return re.compile(rf"[-_. ](?:{pattern})(?![^-_. /])|(?<![^/])(?:{pattern})(?:[-_. /]|\Z)", re.I)


_ENDINGS = re.compile(r"(?<=[^/])(\.(log|txt|out|jsonl?|csv|md|rec|jettop))?(\.(gz|bz2|xz|zst))?\Z", re.I)
_TOOL = _word("tegrastats|trtexec|llama[-_]?bench|jtop")
_ROLE = _word("tegra|stats|power|bench|benchmark|results?|log|out|output|stdout")
# A bare number is as often a batch size or a mode, and r35 is a release.
_REPEAT = _word(r"(?:run|rep|repeat|repetition|trial|try|take|attempt|round)[-_. ]?\d{1,4}|r\d")


def stem(path: str) -> str:
    """`runs/fp16` for `runs/fp16.trtexec.log`, `runs/tegrastats_fp16.txt.gz` or `runs/fp16/trtexec.txt`."""
    folder, name = os.path.split(_ENDINGS.sub("", path, count=1))
    return os.path.normpath(os.path.join(folder, _TOOL.sub("", name)))


def loose_stem(path: str) -> str:
    """`fp16` for both `logs/fp16_power.log` and `results/fp16_bench.txt`."""
    return _ROLE.sub("", os.path.basename(stem(path)))


def short_names(paths: Sequence[str]) -> list[str]:
    """The stems without the folder that they share. Runs that would have one name keep their endings."""
    stems = [stem(path) for path in paths]
    start = sum(len(folder) + 1 for folder in shared_start([each.split("/")[:-1] for each in stems]))
    taken, seen, names = Counter(stems), Counter[str](), []
    for path, short in zip(paths, stems, strict=True):
        name = (os.path.normpath(path) if taken[short] > 1 or short == "." else short)[start:]
        seen[name] += 1
        names.append(f"{name} #{seen[name]}" if seen[name] > 1 else name)
    return names


def labels_of(tests: Sequence[RunEntry]) -> list[str]:
    """The words that tell each of a benchmark's tests from the others: `pp512`, `tg128 fa=1`, `int8 b8`."""
    words = [
        [*(work.name or "").split(), work.precision or "", f"b{work.batch}" * bool(work.batch)]
        if (work := test.workload)
        else []
        for test in tests
    ]
    shared = set.intersection(*map(set, words)) | {""}
    return [" ".join(word for word in each if word not in shared) for each in words]


def shared_start(names: Sequence[Sequence[str]]) -> list[str]:
    """The pieces that all of them begin with."""
    return [pieces[0] for pieces in takewhile(lambda each: len(set(each)) == 1, zip(*names, strict=False))]


def without_repeat(name: str) -> str:
    """`fp16` for `fp16_run2` or `fp16/trial-2`. A name such as `run2`, with nothing more, is no repeat."""
    return _REPEAT.sub("", name).strip("/") or name
