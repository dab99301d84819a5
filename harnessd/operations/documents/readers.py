"""A document's text, by the libraries of the `documents` extra. It runs as a child process, which can be ended.

The arguments are the kind of document and an encoding. The bytes come on stdin, and a `Reading` goes to stdout.
"""

import io
import re
import sys
import zipfile
from contextlib import suppress
from typing import Any

import msgspec
from msgspec import Struct

MAX_PAGES = 500
MAX_CHARS = 1_000_000
MAX_UNPACKED_BYTES = 256 << 20
MAX_MARKUP_BYTES = 16 << 20
MAX_MEMORY_BYTES = 1 << 30
_OLE_SIGNATURE = b"\xd0\xcf\x11\xe0"
_ENCRYPTED = "is encrypted. Save a copy with no password first."
_TOO_LONG = f"has over {MAX_CHARS:,} characters of text."
_UNSEEN = "title, script, style, nav, noscript, template, svg, iframe, object, button, select, [hidden]"
_HIDDEN = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
_MAIL_HEADERS = ("From", "To", "Cc", "Date", "Subject")


class Reading(Struct):
    """The refusal and each remark go on from the file's name."""

    text: str = ""
    remarks: list[str] = []
    refusal: str = ""
    lacks_extra: bool = False


class _RefusedError(Exception):
    pass


def _pdf(data: bytes, _encoding: str) -> Reading:
    from pypdf import PdfReader

    reader = PdfReader(io.BytesIO(data))
    # One that only restricts printing or copying opens with the empty password.
    if reader.is_encrypted and not reader.decrypt(""):
        raise _RefusedError(_ENCRYPTED)
    tree: Any = reader.root_object["/Pages"]
    # The count that it declares is known without reading every page.
    if int(tree["/Count"] if "/Count" in tree else 0) > MAX_PAGES or len(reader.pages) > MAX_PAGES:  # noqa: SIM401
        raise _RefusedError(f"has over {MAX_PAGES} pages.")
    pages: list[str] = []
    for page in reader.pages:
        pages.append(page.extract_text().strip())
        if sum(map(len, pages)) > MAX_CHARS:
            raise _RefusedError(_TOO_LONG)
    blank = [str(number) for number, page in enumerate(pages, 1) if not page]
    if len(blank) == len(pages):
        raise _RefusedError("has no text, so it seems to be a scan. Run it through OCR first, such as ocrmypdf.")
    listed = ", ".join(blank[:10]) + (", …" if len(blank) > 10 else "")
    remarks = [f"has no text on page {listed}. What is scanned there is only in the original."] if blank else []
    return Reading("\n\n".join(filter(None, pages)), remarks)


def _word(data: bytes, _encoding: str) -> Reading:
    import mammoth

    if data.startswith(_OLE_SIGNATURE):
        is_encrypted = "EncryptedPackage".encode("utf-16-le") in data
        raise _RefusedError(_ENCRYPTED if is_encrypted else "is in Word's old format. Save it as .docx first.")
    # zipfile never unpacks more than the size that a member declares.
    members = zipfile.ZipFile(io.BytesIO(data)).infolist()
    markup = sum(member.file_size for member in members if member.filename.endswith((".xml", ".rels")))
    if markup > MAX_MARKUP_BYTES or sum(member.file_size for member in members) > MAX_UNPACKED_BYTES:
        raise _RefusedError(f"unpacks to over {MAX_UNPACKED_BYTES >> 20} MiB, or {MAX_MARKUP_BYTES >> 20} MiB of XML.")
    html = mammoth.convert_to_html(io.BytesIO(data), convert_image=lambda _image: [], include_embedded_style_map=False)
    has_more = any(re.match(r"word/(comments|header|footer|media/)", member.filename) for member in members)
    remarks = ["has pictures, comments or page headers, which are only in the original."] if has_more else []
    return Reading(_markdown_of(html.value), remarks)


def _html(data: bytes, encoding: str) -> Reading:
    from bs4.dammit import EncodingDetector

    bare, marked = EncodingDetector.strip_byte_order_mark(data)
    named = encoding or marked or EncodingDetector.find_declared_encoding(bare, is_html=True)
    return Reading(_markdown_of(_decoded(bare, named)))


def _email(data: bytes, encoding: str) -> Reading:
    from email import message_from_bytes, policy

    message = message_from_bytes(data.removeprefix(b"\xef\xbb\xbf"), policy=policy.default)
    kind = message.get_content_type()
    if kind == "multipart/encrypted" or (
        kind.endswith("pkcs7-mime") and message.get_param("smime-type") != "signed-data"
    ):
        raise _RefusedError("is encrypted. Copy its text from your mail program instead.")
    headers = [f"{name}: {' '.join(str(message[name]).split())}" for name in _MAIL_HEADERS if message[name]]
    if not headers:
        raise _RefusedError("is not an email: it has no sender, subject or date.")
    text = ""
    for body in filter(None, (message.get_body((preference,)) for preference in ("plain", "html"))):
        if not text and isinstance(payload := body.get_payload(decode=True), bytes):
            text = _decoded(payload, encoding or body.get_content_charset()).strip()
            text = _markdown_of(text) if body.get_content_subtype() == "html" else text
    attached = sum(bool(part.get_filename()) for part in message.walk())
    remarks = ["has attachments, which are only in the original."] if attached else []
    return Reading("\n".join([*headers, "", text]), remarks)


def _decoded(data: bytes, encoding: str | None) -> str:
    # Browsers and mail programs take these labels for their usual supersets.
    supersets = {"us-ascii": "utf-8", "iso-8859-1": "cp1252"}
    try:
        return data.decode(supersets.get((encoding or "us-ascii").lower()) or str(encoding))
    except (UnicodeError, LookupError):
        raise _RefusedError("does not say its encoding rightly. Name it with `capture --encoding`.") from None


def _markdown_of(html: str) -> str:
    """What a reader sees. A picture gives way to its description, so that opening the note fetches nothing."""
    import lxml  # noqa: F401
    from bs4 import BeautifulSoup
    from markdownify import MarkdownConverter

    if len(html) > MAX_MARKUP_BYTES:
        raise _RefusedError(f"has over {MAX_MARKUP_BYTES >> 20} MiB of HTML.")
    # Python's own parser nests an item in the one before it when its end tag is left out.
    page = BeautifulSoup(html, "lxml")
    title = " ".join(page.title.get_text().split()) if page.title else ""
    # The whole page may be in a head that is never closed.
    for head in page.find_all("head"):
        head.unwrap()
    for unseen in (*page.select(_UNSEEN), *page.find_all(style=_HIDDEN)):
        unseen.extract()
    for picture in page.find_all("img"):
        picture.replace_with(str(picture.get("alt") or ""))
    for link in page.find_all("a"):
        if not str(link.get("href")).startswith(("http://", "https://", "mailto:")):
            link.unwrap()
    converter = MarkdownConverter(
        heading_style="atx",
        bullets="-",
        escape_underscores=False,
        escape_asterisks=False,
        table_infer_header=True,
        strip=["video"],
    )
    text: str = converter.convert_soup(page).strip()
    return text if not text or title in text else f"# {title}\n\n{text}"


def _read(kind: str, data: bytes, encoding: str) -> Reading:
    try:
        reading = {"pdf": _pdf, "word": _word, "html": _html, "email": _email}[kind](data, encoding)
    except _RefusedError as error:
        return Reading(refusal=str(error))
    except ImportError:
        return Reading(lacks_extra=True)
    except (MemoryError, RecursionError):
        return Reading(refusal="is too large or too deeply nested to be read.")
    except Exception:
        # The libraries raise errors of every kind on a broken file, and their messages may quote it.
        return Reading(refusal="is damaged, or is not what its name says. Check that it opens.")
    if len(reading.text) > MAX_CHARS or not reading.text.strip():
        return Reading(refusal=_TOO_LONG if reading.text.strip() else "has no text.")
    reading.text = reading.text.encode("utf-8", "replace").decode()
    return reading


def main() -> None:
    if sys.platform != "win32":
        import resource

        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
    sys.stdout.buffer.write(msgspec.json.encode(_read(sys.argv[1], sys.stdin.buffer.read(), sys.argv[2])))


if __name__ == "__main__":
    main()
