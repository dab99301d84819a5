"""A pass with a transfer meets a fault at each of its file operations in turn."""

import os
import sys
from contextlib import contextmanager, nullcontext

import pytest

from tests.safety.faults import Drive, Faults, without_syncs
from tests.safety.scene import Scene, without_exclusive_access

heavy = pytest.mark.heavy
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="the model of a drive needs O_PATH and /proc")


@pytest.fixture(autouse=True)
def quick_disk():
    with without_syncs():
        yield


@pytest.fixture(params=["in place", *(pytest.param(name, marks=heavy) for name in ("by swap", "private", "source"))])
def scene(request, harness):
    with without_exclusive_access() if request.param == "by swap" else nullcontext():
        yield Scene(
            harness, is_private=request.param == "private", layout="source" if request.param == "source" else "folders"
        )


def distill_with(scene, script=None, **options):
    with Faults(scene.folders, script, **options) as faults:
        result = scene.distill()
        assert "Traceback" not in result.text
    return faults.operations


def operations_of(scene, **options):
    scene.reset()
    operations = distill_with(scene, **options)
    assert {"write", "fsync", "unlink"} <= set(operations)
    return operations


@contextmanager
def case(*description):
    try:
        yield
    except Exception as error:
        error.add_note(f"The fault was at {description}.")
        raise


@pytest.mark.parametrize("fault", ["crash", pytest.param("fail", marks=heavy), pytest.param("jam", marks=heavy)])
def test_a_fault_at_any_write_loses_nothing_and_the_rerun_converges(scene, fault):
    for number, name in enumerate(operations_of(scene)):
        with case(number, name):
            scene.reset()
            distill_with(scene, {number: fault})
            scene.assert_nothing_lost()
            scene.assert_converges()


@heavy
def test_a_failure_at_any_read_loses_nothing_and_the_rerun_converges(harness):
    scene = Scene(harness)
    for number, name in enumerate(operations_of(scene, reads=True)):
        with case(number, name):
            scene.reset()
            distill_with(scene, {number: "fail"}, reads=True)
            scene.assert_nothing_lost()
            scene.assert_converges()


@heavy
@pytest.mark.parametrize("fault", ["fail", "crash"])
def test_a_second_fault_at_any_write_of_recovery_loses_nothing(scene, fault):
    recoveries = 0
    for first, name in enumerate(operations_of(scene)):
        scene.reset()
        distill_with(scene, {first: "crash"})
        if not scene.leftovers():
            continue
        recoveries += 1
        for second in range(length_of_recovery(scene)):
            with case(first, name, "then", second):
                scene.reset()
                distill_with(scene, {first: "crash"})
                distill_with(scene, {second: fault})
                scene.assert_nothing_lost()
                scene.assert_converges()
    assert recoveries >= 5


def length_of_recovery(scene):
    """How many operations the next run makes until what the crash left has gone."""
    left, counts = set(scene.leftovers()), []

    def count(number):
        if scene.has_work_to_recover(left):
            counts.append(number)

    distill_with(scene, before=count)
    return len(counts)


@heavy
def test_a_crash_while_a_failed_write_is_taken_back_loses_nothing(harness):
    scene = Scene(harness)
    for first, name in enumerate(operations_of(scene)):
        for second in range(first + 1, first + 4) if name in ("write", "ftruncate", "posix_fallocate") else ():
            with case(first, name, "then", second):
                scene.reset()
                distill_with(scene, {first: "fail", second: "crash"})
                scene.assert_nothing_lost()
                scene.distill()
                if scene.notes() != scene.expected:
                    # A write torn twice is not recognised, so its versions are left to the person.
                    assert "kept-version" in scene.harness.run("status", "--json").out
                scene.assert_nothing_lost()


@heavy
@linux_only
@pytest.mark.parametrize("survivor", ["source", "target"])
def test_a_power_cut_that_spares_only_one_note_loses_nothing(scene, survivor):
    for number, name in enumerate([*operations_of(scene), "the end"]):
        with case(number, name):
            scene.reset()
            with Drive(scene.folders) as drive:
                distill_with(scene, {number: "crash"})
                drive.cut_power(but=getattr(scene, survivor))
            scene.assert_nothing_lost()
            scene.assert_converges()


@linux_only
def test_the_model_of_a_drive_forgets_what_was_not_synced(tmp_path):
    (kept := tmp_path / "kept").write_text("old")
    (lost := tmp_path / "lost").write_text("old")
    with Drive([tmp_path]) as drive:
        for file in (kept, lost, tmp_path / "unlisted"):
            file.write_text("new")
        with (tmp_path / "unlisted").open() as stream:
            os.fsync(stream.fileno())
        drive.cut_power(but=kept)
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {"kept": "new", "lost": "old"}
