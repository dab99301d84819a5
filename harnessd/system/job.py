"""A Windows Job object: every process in it dies when its last handle closes, even in a crash."""

import sys

if sys.platform == "win32":
    import ctypes
    from ctypes import wintypes

    _KILL_ON_JOB_CLOSE = 0x2000
    _EXTENDED_LIMIT_INFORMATION = 9
    _PROCESS_ALL_ACCESS = 0x1F0FFF

    class _Limits(ctypes.Structure):
        _fields_ = (
            ("time_limits", ctypes.c_int64 * 2),
            ("flags", wintypes.DWORD),
            ("working_set", ctypes.c_size_t * 2),
            ("process_limit", wintypes.DWORD),
            ("affinity", ctypes.c_size_t),
            ("classes", wintypes.DWORD * 2),
            ("io_counters", ctypes.c_uint64 * 6),
            ("memory", ctypes.c_size_t * 4),
        )

    _kernel = ctypes.WinDLL("kernel32", use_last_error=True)
    _kernel.CreateJobObjectW.restype = wintypes.HANDLE
    _kernel.OpenProcess.restype = wintypes.HANDLE

    def _checked(result: int | None) -> int:
        if not result:
            raise ctypes.WinError(ctypes.get_last_error())
        return result

    class Job:
        def __init__(self) -> None:
            self._handle = wintypes.HANDLE(_checked(_kernel.CreateJobObjectW(None, None)))
            limits = _Limits(flags=_KILL_ON_JOB_CLOSE)
            _checked(
                _kernel.SetInformationJobObject(
                    self._handle, _EXTENDED_LIMIT_INFORMATION, ctypes.byref(limits), ctypes.sizeof(limits)
                )
            )

        def adopt_and_resume(self, pid: int) -> None:
            """The process starts suspended, so that it has no child yet outside the job."""
            process = wintypes.HANDLE(_checked(_kernel.OpenProcess(_PROCESS_ALL_ACCESS, False, pid)))
            try:
                _checked(_kernel.AssignProcessToJobObject(self._handle, process))
                ctypes.WinDLL("ntdll").NtResumeProcess(process)
            finally:
                _kernel.CloseHandle(process)

        def close(self) -> None:
            _kernel.TerminateJobObject(self._handle, 1)
            _kernel.CloseHandle(self._handle)
