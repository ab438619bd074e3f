import subprocess
import sys

OUTER = """from safe_filters.compiling import cached
from kernels.middle import middle

@cached
def outer():
    return middle()
"""
MIDDLE = """from safe_filters.compiling import cached
from kernels import inner

@cached
def middle():
    return inner.VALUE
"""


def test_a_cached_kernel_is_compiled_anew_only_when_a_module_behind_it_changes(tmp_path):
    package = tmp_path / "kernels"
    package.mkdir()
    (package / "outer.py").write_text(OUTER)
    (package / "middle.py").write_text(MIDDLE)

    def value_and_cache_hits(value):
        (package / "inner.py").write_text(f"VALUE = {value}")
        program = "from kernels.outer import outer; print(outer(), len(outer.stats.cache_hits))"
        return subprocess.check_output([sys.executable, "-Bc", program], cwd=tmp_path, text=True).split()

    assert [value_and_cache_hits(value) for value in (1, 1, 2)] == [["1", "0"], ["1", "1"], ["2", "0"]]
