"""Open an MEI document, and settle what it leaves open: which reading counts, and what a copy stands for."""

from copy import deepcopy
from pathlib import Path

from lxml import etree

from chordpath.files import InputError
from chordpath.formats.xml_files import Element, open_xml

ID = "{http://www.w3.org/XML/1998/namespace}id"
MAX_DEPTH = 64
MAX_COPIED = 1_000_000  # Elements. Copies of copies can multiply.
_EVENTS = ("chord", "note", "rest", "space")
_MUSIC = ("measure", "staff", "layer", "beam", "tuplet", "bTrem", "fTrem", "graceGrp", *_EVENTS)


def open_music(path: Path) -> Element:
    """The root element, without namespaces. An ossia counts the notes that it has lost in `others`."""
    root = open_xml(path, ".mei")
    for element in root.iter(etree.Element):
        element.tag = element.tag.rpartition("}")[2]
    if root.tag not in ("mei", "music"):
        raise InputError(f"is not MEI: its root element is <{root.tag}>")
    if older := root.xpath(
        "string(//music//@notationtype[starts-with(., 'mensural') or starts-with(., 'neume')])"
    ):
        raise InputError(f"is in {older} notation; only common notation can be read")
    _write_out_copies(root)
    for options in list(root.iter("app", "choice")):
        options[:] = options.xpath("lem | corr | reg | expan")[:1] or options[:1]
    for ossia in list(root.iter("ossia")):
        main = (ossia.xpath("(measure | staff | layer)[@n]") or ossia.xpath("measure | staff | layer"))[:1]
        ossia.set("others", str(sum(len(child.findall(".//note")) for child in ossia if child not in main)))
        ossia[:] = main
    etree.strip_elements(root, "del")
    return root


def target(element: Element, attribute: str) -> str:
    """The id that an attribute such as `startid` points to."""
    return element.get(attribute, "").strip().rpartition("#")[2]


def _write_out_copies(root: Element) -> None:
    """An element with `copyof` or `sameas` takes from the other the contents and attributes it lacks."""
    waiting = [element for element in root.xpath("//*[@copyof or @sameas]") if element.tag in _MUSIC]
    by_id = {element.get(ID): element for element in root.iter(*_MUSIC)} if waiting else {}
    copied = 0
    for copy in waiting:  # Grows as copies bring copies of their own.
        seen: set[str] = set()
        original = copy
        while (name := target(original, "copyof") or target(original, "sameas")) and name not in seen:
            if (original := by_id.get(name)) is None and copy.get("copyof"):
                raise InputError(
                    f"line {copy.sourceline}: <{copy.tag}> is a copy of {name[:40]!r}, which is missing"
                )
            if original is None or len(seen) > 64:
                break
            seen.add(name)
            for attribute, value in original.items():
                if attribute not in (ID, "n") and attribute not in copy.attrib:
                    copy.set(attribute, value)
            if len(original) and next(copy.iterdescendants(*_MUSIC), None) is None:
                if (copied := copied + int(original.xpath("count(.//*)"))) > MAX_COPIED:
                    raise InputError(f"copies more than {MAX_COPIED:,} elements")
                if copy.xpath("count(ancestor::*)") > MAX_DEPTH:
                    raise InputError(f"line {copy.sourceline}: <{copy.tag}> is a copy of what it is part of")
                copy.extend([deepcopy(child) for child in original])
                waiting += [each for each in copy.xpath(".//*[@copyof or @sameas]") if each.tag in _MUSIC]
        for attribute in ("copyof", "sameas"):
            copy.attrib.pop(attribute, None)
