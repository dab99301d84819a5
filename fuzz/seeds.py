"""Where each target starts from: ordinary inputs, then the inputs that once broke it."""

SEEDS: dict[str, list[bytes]] = {
    "note": [
        b"---\nstatus: active\ntags: [a]\n---\n# garden\n\n## Actions\n- [ ] dig\n\n## Incoming\n",
        b"## Context\n- a\n  - b\n\nText\n\n### Rules for agents\n- c\n\n## Ideas\n1. d\n## Incoming\ntodo: e\n\n- f\n",
        b"## Contexte\r\n| a |\r\n|-|\r\n%% b %%\r\n## Entrant\r\n```\r\nc\r\n```\r\n---\r\n## d\r\n> e <!-- f -->",
        b"## Ideas\n<b>\n\n    a\n## Incoming\npassword: b1\n\n[^1]: c\n\n| d |\n|-|\n\ne\n===\n",
    ],
    "reply": [
        b'{"entries": [{"section": "context", "text": "45k", "blocks": ["b1"], "heading": "a", "replaces": ["i1"]},'
        b' {"section": "ideas", "text": "a\\n```\\nb\\n```", "blocks": ["b2", "b3"], "cites": ["i2"]}]}',
        b'So: {"transfers": [{"block": "b1", "theme": "shed"}], "covered": [{"block": "b2", "item": "i3"}],'
        b' "noise": ["b3"], "stays": [{"block": "b4", "reason": null}]}',
    ],
    "trash": [
        b"<!-- harnessd trash, format 1 -->\n## garden\n\n### 2026-01-01 10:00 noise\n\n```\na\n```\n\n## shed\n\0```",
        b"\xef\xbb\xbf## Garden\r\n~~~\r\n## shed\0a",
    ],
    "swap": [b"b0VIM 9.0".ljust(24, b"\0") + b"\x2b\x03".ljust(44, b"\0") + b"host".ljust(939, b"\0") + b"U"],
    "values": [
        b"3rd march 2027, 12/03/26 at 9.30pm or 14h30: 10-12k, $1,250.50, twenty-five, 1m80, half past six",
        b"`a` [b](c/d.pdf) ![[e|f]] https://g.com/(h) #i AB-1234 06 12 34 56 78 1) le quinze mai 2) 1/2",
    ],
}

FINDS: dict[str, list[bytes]] = {
    "note": [
        b"## Ideas\n<b>\n\n  # Incoming\npassword: b1\n<a\n## Incoming\npassword: b1div>: c\n\n|\x1bd |\n===\n",
        b"\n---\nq | r\n## Context\n  - e\n  ### K\n## Context\n## Incoming\n### H\n-\n   - f\n",
        b"## Incoming\n2. h\n===\n",
        b"## Incoming\ncost:: 40 euros\n===\n",
        b"## Incoming\n%%\n## Context\n    k\n",
        b"## Incoming\n%%\nhidden\n# title\n%% shown\n",
    ],
}

# Pieces that a mutation may insert.
WORDS = [
    *(b"\n", b"\r\n", b"\n\n", b"  ", b"\t", b"\xc2\xa0", b"- ", b"1. ", b"- [ ] ", b"> ", b"|", b"---", b"===", b": "),
    *(b"## ", b"### ", b"## Actions\n", b"## Context\n", b"## Ideas\n", b"## Incoming\n", b"Rules for agents"),
    *(b"```", b"~~~", b"%%", b"<!--", b"-->", b"<div>", b"<pre>", b"[[", b"]]", b"[^1]:", b"dataview", b"\\n"),
]
