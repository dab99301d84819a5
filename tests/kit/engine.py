"""A scripted `command` engine: `python engine.py FOLDER`. It logs each request there, and answers as told.

FOLDER/replies.json maps a task to a list of steps; the last one repeats. A step is the answer itself, or has
`print`, `exit` and `stderr`, or `sleep`. While FOLDER/gate exists, the engine is still thinking.
With no step, it files each block in Context word for word, and passes every check.
"""

import json
import os
import sys
import time


def usual_answer(request):
    if request["task"] == "verify":
        return {"verdicts": [{"id": check["id"], "ok": True} for check in request["checks"]]}
    blocks = request.get("blocks", [])
    return {"entries": [{"section": "context", "text": block["text"], "blocks": [block["id"]]} for block in blocks]}


def answer(folder, stdin):
    """Logs the request, and returns its exit code, output and error output."""
    line = stdin.decode()
    request = json.loads(line[line.rindex('{"protocol"') :])
    calls = os.path.join(folder, "calls")
    names = os.listdir(calls)
    earlier = sum(name.endswith(request["task"]) for name in names)
    # Numbered, as a coarse clock gives two calls the same time.
    name = f"{len(names):06}-{time.time_ns()}-{os.getpid()}-{request['task']}"
    with open(os.path.join(folder, name), "w", encoding="utf-8") as log:
        json.dump(request, log)
    os.rename(os.path.join(folder, name), os.path.join(calls, name))
    while os.path.exists(os.path.join(folder, "gate")):
        time.sleep(0.01)
    script = _scripts(folder).get(request["task"], {"from": 0, "steps": []})
    steps = script["steps"]
    step = steps[min(earlier - script["from"], len(steps) - 1)] if steps else usual_answer(request)
    time.sleep(step.get("sleep", 0))
    return step.get("exit", 0), step.get("print", json.dumps(step)).encode(), step.get("stderr", "").encode()


def may_wait(folder):
    steps = (step for script in _scripts(folder).values() for step in script["steps"])
    return os.path.exists(os.path.join(folder, "gate")) or any("sleep" in step for step in steps)


def _scripts(folder):
    with open(os.path.join(folder, "replies.json"), encoding="utf-8") as replies:
        return json.load(replies)


if __name__ == "__main__":
    code, out, err = answer(sys.argv[1], sys.stdin.buffer.read())
    sys.stderr.buffer.write(err)
    sys.stdout.buffer.write(out)
    sys.exit(code)
