"""Call chains as seen from outside, against the reference kernel's own frame-pointer walk."""

import re
import shutil
import signal
import subprocess
from collections import Counter

import pytest
from guests import BOARD
from harness import LIBDIR, ROOT, bareperf, compile_program, folded
from measuring import share, start, wait_for

PUT_OFF = "bp_serve_put_off_nmi"
OUTERMOST = {"_start", "syscall_entry", "trap_entry", "vector_stubs", "task_entry"}


def chains(recording):
    """Samples by their functions, from the outermost on."""
    counts = Counter()
    for path, count in folded(recording).items():
        counts[tuple(path.split(";")[1:])] += count
    return counts


def both_profiles(folder, program, arguments):
    """Chains as the reference kernel walks them, and as seen from outside at the same samples."""
    memory = folder / "ram"
    backend = f"memory-backend-file,id=ram,share=on,size=512M,mem-path={memory}"
    machine = ["-machine", "memory-backend=ram", "-object", backend, "-smp", "2", "-cpu", "max"]
    images = ["--image", LIBDIR / "kernel.elf", "--image", program]
    # The encoder returns once for each sample, with the sampled chain below it.
    choice = ["--exact", "-e", "rc8", "--inside", "bp_buffer_sample", "--realtime"]
    command = [*BOARD, *machine, "-kernel", LIBDIR / "kernel.boot", "-append", "load ring=8388608"]
    outside = start("record", "--vm", "-o", folder / "out", *images, *choice, "--", *command)
    try:
        wait_for(lambda: bareperf("probe", "--target", f"mem:{memory}", status=None).stdout)
        sampling = ["-g", "-e", "cpu-clock", "-F", "50000", "-o", folder / "in"]
        bareperf("record", "--target", f"mem:{memory}", *sampling, "--", program, *arguments)
    finally:
        outside.send_signal(signal.SIGINT)
        outside.communicate()
        memory.unlink(missing_ok=True)
    watched = Counter()
    for chain, count in chains(folder / "out").items():
        if chain[-2:-1] == ("bp_overflow",):
            served = chain.index("nmi_entry") if "nmi_entry" in chain else chain.index(PUT_OFF) + 1
            watched[chain[:served]] += count
    return chains(folder / "in"), watched


def direct_calls(program):
    """Each (caller, callee) that objdump finds, with the functions that the callee jumps on to."""
    text = subprocess.run(["objdump", "-d", program], capture_output=True, text=True).stdout
    edges = {"call": set(), "j": set()}
    for function, body in re.findall(r"<(\S+)>:\n(.*?)\n\n", text + "\n", re.DOTALL):
        for kind, target in re.findall(r"\t(call|j)\w* +\w+ <([^+>]+)>", body):
            edges[kind].add((function, target))
    calls = edges["call"]
    while more := {(a, d) for a, b in calls for c, d in edges["j"] if b == c} - calls:
        calls |= more
    return calls


def stacks_of(chain):
    """The program's part of a chain, and that of each entry into the kernel."""
    starts = [i for i, function in enumerate(chain) if i == 0 or function in OUTERMOST]
    return [chain[start:end] for start, end in zip(starts, [*starts[1:], None])]


def pair_off(walked, watched, agree):
    """Takes the samples that agree out of both, and says how many they were."""
    paired = 0
    for one in sorted(+walked, key=len, reverse=True):
        for other in +watched:
            # An NMI that finds the core busy keeps its pc, and takes its callers as that is left.
            if agree(one, (*other[:-1], one[-1]) if other[-1] == PUT_OFF else other):
                both = min(walked[one], watched[other])
                walked[one] -= both
                watched[other] -= both
                paired += both
    return paired


def lacks_its_parent(walked, watched):
    """From outside, a forked child gets its user frames only as it first leaves the kernel."""
    return watched[0] == "task_entry" and walked[-len(watched) :] == watched


@pytest.mark.slow
@pytest.mark.parametrize(
    "workload", [["forktree", "2500000"], ["forkstorm", "15000"]], ids=lambda words: words[0]
)
def test_chains_agree_with_frame_pointers_at_the_same_samples(tmp_path, workload):
    program = shutil.copy(LIBDIR / "workloads" / workload[0], tmp_path / "load")
    walked, watched = both_profiles(tmp_path, program, workload[1:])
    total = sum(walked.values())
    assert sum(watched.values()) == total > 10_000
    calls = direct_calls(program) | direct_calls(LIBDIR / "kernel.elf")
    stacks = [stack for chain in walked for stack in stacks_of(chain)]
    walked_before = {stack[: last + 1] for stack in stacks for last in range(len(stack))}

    def is_vouched_for(stack):
        """The walk has found these very calls at another sample, or the machine code has them."""
        links = set(zip(stack, stack[1:]))
        return stack[0] in OUTERMOST and (stack in walked_before or links <= calls)

    def ends_early(short, whole):
        """As the walk does in an entry stub, in a switch, and once an exit has freed the stack."""
        rest = whole[: len(whole) - len(short) + 1]
        # Or another task's user frames would pass as well, and so would none.
        entry = whole.index("syscall_entry") if "syscall_entry" in whole else None
        stub = whole[entry - 1] if entry else None
        if entry == 0 or ("process_exit" in whole and stub != "_exit"):
            return False
        return whole[-len(short) :] == short and all(map(is_vouched_for, stacks_of(rest)))

    exiting = "syscall_entry", "handle_syscall", "process_exit"
    for program_part in {stack for stack in stacks if stack[0] == "_start"} | {()}:
        assert program_part[-1:] == ("_exit",) or not ends_early(exiting, program_part + exiting)

    put_off = Counter({chain: watched.pop(chain) for chain in [*watched] if chain[-1] == PUT_OFF})
    same = longer = 0
    for samples in watched, put_off:
        same += pair_off(walked, samples, tuple.__eq__)
        longer += pair_off(walked, samples, ends_early)
    newborn = pair_off(walked, watched, lacks_its_parent)
    print(f"of {total}: {same} the same, {longer} longer, {newborn} shorter in a new child")
    # A storm does little but start children, and their share goes by the host's pace.
    excused = newborn if workload[0] == "forkstorm" else 0
    assert same + longer + excused >= 0.999 * total, (+walked, +watched, +put_off)
    assert newborn < 0.003 * total


def test_a_build_with_no_frame_pointers_gives_the_known_split(tmp_path):
    program = tmp_path / "split"
    flags = ["-O2", "-I", ROOT, "-fomit-frame-pointer", "-fno-asynchronous-unwind-tables"]
    bareperf("cc", *flags, ROOT / "qemu-tests/workloads/split.c", "-o", program)
    bareperf("record", "--exact", "--inside", "main", "-o", tmp_path / "data", "--", program, "20")
    stacks = folded(tmp_path / "data")
    paths = ";main;path_a;leaf$", ";main;path_b;leaf$", ";main;path_c$"
    assert [share(stacks, path) for path in paths] == pytest.approx([50, 30, 20], abs=0.1)


EXECS = """
#include <sys/wait.h>
#include <unistd.h>
int main(void) {
    for (int i = 0; i < 4; i++) {
        if (!fork())
            execl(i % 2 ? "true" : "split", "child", "1", NULL);
        wait(NULL);
    }
}
"""


def test_a_process_has_its_own_chain_from_its_first_fault_to_the_end_of_its_exit(tmp_path):
    program = compile_program(tmp_path, "execs", EXECS)
    choice = ["--exact", "-a", "--image", LIBDIR / "workloads", "-o", tmp_path / "data"]
    bareperf("record", *choice, "--", program)
    stacks = folded(tmp_path / "data")
    assert not [path for path in stacks if "[unknown]" in path]
    for child in "true", "split":
        paths = [path for path in stacks if path.startswith(f"{child};")]
        # Its page tables are new, or were another program's; and its first page is absent.
        assert f"{child};_start;trap_entry" in paths
        assert {path.split(";")[1] for path in paths if ";trap_entry" in path} == {"_start"}
        assert [path for path in paths if re.search(";_exit;.*;space_free_memory$", path)]
