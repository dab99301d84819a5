"""An untidy Obsidian vault, the same for a given seed."""

import random

_FOLDERS = [
    *("1 Projects/Rénovation cuisine", "1 Projects/Trip 2026", "1 Projects/Trip 2026/day by day", "1 Projects"),
    *("2 Areas/Money", "2 Areas/Garden", "4 Archive/Garden", "Daily", "Daily/2025/03", "Recipes & more", "files", ""),
]
_SHAPES = [
    "{words}\n\n- [ ] {words}\n",
    "---\ntags: [x]\n---\n# {words}\n\n## Context\n{words}\n\n## Incoming\n{words}",
    "{words}\n\n```python\n{words} never closed\n",
    "%% {words}\n",
    "<<<<<<< HEAD\n{words}\n=======\n{words}\n>>>>>>> theirs\n",
    "> [!note] {words}\n> {words}\n\n| a | b |\n|---|---|\n| {words} | 2 |\n\n[[Untitled]]\n",
    "",
]


def make_vault(folder, files=500, seed=1):
    """Returns the bytes that each embed shows, by the word before it."""
    chance, embeds, written = random.Random(seed), {}, set()

    def write(path, data):
        file = folder / path.lstrip("/")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(data)
        written.add(file)

    write(".obsidian/app.json", b"{}")
    write("1 Projects/Trip 2026/Trip 2026.md", b"A folder note, with no header.\n")
    for name in ("index.html", "css/site.css", "README.md"):
        write(f"website/{name}", f"part of a site: {name}\n".encode())
    while len(written) < files:
        number, home = len(written), chance.choice(_FOLDERS)
        text = chance.choice(_SHAPES).replace("{words}", "{}")
        text = text.format(*(f"été {number}-{line} {chance.random()}" for line in range(text.count("{}"))))
        if chance.random() < 0.3:
            picture, mark = b"\x89PNG\0\0\0\0" + chance.randbytes(200), f"picture{number}"
            path, link = chance.choice(
                [
                    (f"Attachments/Pasted image {number}.png", f"![[Pasted image {number}.png|300]]"),
                    (f"{home}/img {number}/image.png", f"![](img%20{number}/image.png)"),
                    (f"Attachments/{number}/scan.png", f"![[Attachments/{number}/scan.png]]"),
                ]
            )
            write(path, picture)
            text, embeds[mark] = f"{mark} {link}\n\n{text}", picture
        elif chance.random() < 0.1:
            write(f"{home}/report {number}.pdf", b"%PDF-1.4\0" + chance.randbytes(5000))
        ending, encoding = chance.choice([("\n", "utf-8")] * 5 + [("\r\n", "utf-8-sig"), ("\r\n", "utf-16")])
        write(
            f"{home}/Note {number}{chance.choice(['.md', '.md', '.txt'])}", text.replace("\n", ending).encode(encoding)
        )
    return embeds
