"""Follows the marked links of a vault by Obsidian's rules. It shares no code with harnessd, which it checks."""

import json
import posixpath
import re
from collections import defaultdict
from urllib.parse import unquote

_MARKED = re.compile(r"""\b(L\d+)[:\s"'-]+!?(?:\[\[(.+?)\]\]|\[[^\]]*\]\((?:<([^>]+)>|(\S+))\))""")
_PLACE = re.compile(r"\bT\d+\b")


def follow_links(root):
    """By its mark, the `T` word that each link leads to; None if it is broken. Links in a trash are not followed."""
    vault, reached = _Vault(root), {}
    for path in (path for path in vault.paths if "trash/" not in path):
        texts = [vault.read(path)] if path.endswith((".md", ".txt")) else []
        for node in json.loads(vault.read(path))["nodes"] if path.endswith(".canvas") else ():
            texts.append(node.get("text", ""))
            if "file" in node:
                is_there = (root / node["file"]).is_file()
                reached[node["id"]] = vault.word_at(node["file"], node.get("subpath", "")) if is_there else None
        for mark, wikilink, bracketed, bare in _MARKED.findall("\n".join(texts)):
            link = re.split(r"\\?\|", wikilink)[0] if wikilink else unquote(bracketed or bare)
            name, _, subpath = link.partition("#")
            target = vault.resolve(name.strip(), path)
            # A copy in the trash would hide that the link is broken.
            word = vault.word_at(target, subpath) if target and "trash/" not in target else None
            reached[mark] = word if reached.get(mark, word) == word else None
    return reached


def _plain(heading):
    return " ".join(re.sub(r"""[!"#$%&()*+,.:;<=>?@^`{|}~/\[\]\\]""", " ", heading).lower().split())


class _Vault:
    def __init__(self, root):
        self._root, self._texts, self._by_name = root, {}, defaultdict(list)
        paths = (file.relative_to(root).as_posix() for file in root.rglob("*") if file.is_file())
        self.paths = sorted(path for path in paths if "/." not in f"/{path}")
        for path in self.paths:
            self._by_name[posixpath.basename(path).lower()].append(path)

    def read(self, path):
        if path not in self._texts:
            self._texts[path] = (self._root / path).read_text("utf-8-sig", errors="replace")
        return self._texts[path]

    def resolve(self, name, source):
        """An exact path wins; then, of the paths that end so, the shortest below the source's folder, or elsewhere."""
        if not name:
            return source
        wanted, folder = name.lower(), posixpath.dirname(source).lower()
        if "." not in posixpath.basename(wanted) or not self._by_name[posixpath.basename(wanted)]:
            wanted += ".md"
        namesakes = self._by_name[posixpath.basename(wanted)]
        if wanted.startswith(("./", "../")):
            wanted = posixpath.normpath(posixpath.join(folder, wanted))
        exact = [path for path in namesakes if path.lower() == wanted.removeprefix("/")]
        ending = [path for path in namesakes if path.lower().endswith(wanted) and name[0] != "/"]
        return next(
            iter(exact + sorted(ending, key=lambda path: (not path.lower().startswith(folder), len(path)))), None
        )

    def word_at(self, path, subpath):
        text, parts = self.read(path), [part for part in subpath.split("#") if part]
        if parts and parts[0].startswith("^"):
            lines = re.findall(rf"(?im)^.*(?:^|\s){re.escape(parts[0])}[ \t]*$", text)
            # Which of two blocks with one id is shown is not something to rely on.
            text, parts = lines[0] if len(lines) == 1 else "", []
        level = 0
        for part in parts if path.endswith(".md") else ():
            headings = re.finditer(r"(?m)^(#{1,6}) +(.*)", text)
            found = next((each for each in headings if len(each[1]) > level and _plain(each[2]) == _plain(part)), None)
            text, level = (text[found.end() :], len(found[1])) if found else ("", 0)
        return word[0] if (word := _PLACE.search(text)) else None
