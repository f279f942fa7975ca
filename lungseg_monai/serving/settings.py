"""The node's settings. Each is a flag and a key of the YAML file, and is parsed from text in one way."""

# ruff: noqa: RUF009 (`_setting` is `field`)

import ipaddress
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, NamedTuple

from lungseg_monai.errors import UsageError, did_you_mean

FORMAT = 1
SEG, SR = "dicom-seg", "dicom-sr"
_HIGHEST_PORT = 65535


class Peer(NamedTuple):
    title: str
    host: str
    port: int

    def __str__(self) -> str:
        return f"{self.title}@{address(self.host, self.port)}"


def address(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def _title(text: str) -> str:
    if not re.fullmatch(r"[ -\[\]-~]{1,16}", text):
        raise ValueError("an AE title, of at most 16 ASCII characters and no backslash")
    return text


def _number(least: int, most: int = 10**6) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not re.fullmatch("[0-9]{1,9}", text) or not least <= int(text) <= most:
            raise ValueError(f"a whole number from {least} to {most}")
        return int(text)

    return parse


def _host(text: str) -> str:
    try:
        return str(ipaddress.ip_address("127.0.0.1" if text.lower() == "localhost" else text.strip("[]")))
    except ValueError:
        raise ValueError("one of this machine's IP addresses, or 0.0.0.0 for all") from None


def _network(text: str) -> ipaddress.IPv4Network | ipaddress.IPv6Network:
    try:
        return ipaddress.ip_network(text, strict=False)
    except ValueError:
        raise ValueError("IP addresses, or networks such as 10.1.2.0/24") from None


def _peer(text: str) -> Peer:
    match = re.fullmatch(r"(.+?)\s*@\s*(?:\[([0-9a-fA-F:.]+)\]|([\w.-]+)):([0-9]+)", text)
    if not match:
        raise ValueError("TITLE@HOST:PORT, such as PACS@10.1.2.3:104")
    return Peer(_title(match[1]), match[2] or match[3], _number(1, _HIGHEST_PORT)(match[4]))


def _path(text: str) -> Path:
    try:
        return Path(text).expanduser()
    except RuntimeError:
        raise ValueError("a path in a known user's home") from None


def _choice(*choices: str) -> Callable[[str], str]:
    def parse(text: str) -> str:
        if (word := text.lower().replace("_", "-")) not in choices:
            raise ValueError(", ".join(choices))
        return word

    return parse


def _list(parse: Callable[[str], Any], separators: str = r"[,\s]") -> Callable[[str], tuple]:
    def parse_all(text: str) -> tuple:
        words = [word.strip() for word in re.split(separators, text)]
        return tuple(dict.fromkeys(map(parse, [word for word in words if word] or [""])))

    return parse_all


def _setting(default: Any, parse: Callable[[str], Any], metavar: str, meaning: str) -> Any:
    return field(default=default, metadata={"parse": parse, "metavar": metavar, "help": meaning})


@dataclass(frozen=True)
class Settings:
    destination: Peer | None = _setting(None, _peer, "TITLE@HOST:PORT", "the node that gets the results")
    output: Path | None = _setting(None, _path, "FOLDER", "or the folder that gets them")
    title: str = _setting("LUNGSEG", _title, "TITLE", "this node's AE title")
    host: str = _setting("127.0.0.1", _host, "ADDRESS", "where to listen; any but loopback needs --callers")
    port: int = _setting(11112, _number(0, _HIGHEST_PORT), "PORT", "the port to listen on")
    callers: tuple[str, ...] = _setting((), _list(_title, ","), "TITLES", "the only AE titles that may call")
    caller_addresses: tuple = _setting((), _list(_network), "NETWORKS", "the only addresses that may call")
    model: str | None = _setting(
        None, lambda text: str(_path(text)), "MODEL", "as for predict (default: the pretrained model)"
    )
    masks: tuple[str, ...] = _setting(
        ("lungs",), _list(_choice("lungs", "whole-lungs", "heart")), "MASKS", "any of lungs,whole-lungs,heart"
    )
    format: tuple[str, ...] = _setting((SEG, SR), _list(_choice(SEG, SR)), "FORMATS", "the objects to send")
    spool: Path = _setting(Path("~/.lungseg/spool"), _path, "FOLDER", "where unfinished work is kept")
    workers: int | None = _setting(None, _number(1, 256), "N", "films segmented at once (default: all cores)")
    connections: int = _setting(4, _number(1, 16), "N", "the most associations with the destination")
    max_megabytes: int = _setting(256, _number(1, 4000), "N", "the largest film that is accepted")
    max_backlog: int = _setting(5000, _number(1), "N", "the most films that may be unfinished")
    max_seconds: int = _setting(120, _number(1), "N", "the longest that one film may take")
    tls_certificate: Path | None = _setting(None, _path, "PEM", "this node's certificate; turns TLS on")
    tls_key: Path | None = _setting(None, _path, "PEM", "its private key, unless the same file holds it")
    tls_ca: Path | None = _setting(None, _path, "PEM", "who must have signed the peers' certificates")
    tls: str | None = _setting(None, _choice("both", "in", "out"), "WAY", "use TLS only 'in' or only 'out'")

    def __post_init__(self) -> None:
        if bool(self.destination) == bool(self.output):
            raise UsageError(
                "Say where the results go: either --destination TITLE@HOST:PORT or --output FOLDER."
            )
        if not self.callers and not ipaddress.ip_address(self.host).is_loopback:
            raise UsageError(f"To listen on {self.host}, name the AE titles that may call: --callers A,B.")
        if (self.uses_tls("in") or self.tls_key) and not self.tls_certificate:
            raise UsageError("TLS needs --tls-certificate, except towards the destination alone: --tls out.")

    @property
    def outputs(self) -> list[str]:
        """`masks`, as a model names them."""
        return [mask.replace("-", "_") for mask in self.masks]

    def uses_tls(self, way: str) -> bool:
        return self.tls in ("both", way) if self.tls else bool(self.tls_certificate or self.tls_ca)


FIELDS = {setting.name: setting for setting in fields(Settings)}


def flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def load_settings(file: Path | None, typed: Mapping[str, str]) -> Settings:
    """Combine a YAML file with what was typed, which wins."""
    values = _read(file) if file else {}
    if typed.keys() & {"destination", "output"}:
        values |= {"destination": None, "output": None}
    return Settings(**values | {name: _parse(name, text, flag(name)) for name, text in typed.items()})


def _parse(name: str, text: str, where: str) -> Any:
    if not text.strip():
        raise UsageError(f"{where} is empty.")
    try:
        return FIELDS[name].metadata["parse"](text.strip())
    except ValueError as error:
        raise UsageError(f"{where} takes {error}, not '{text}'.") from None


def _read(file: Path) -> dict[str, Any]:
    """Relative paths start from the file's folder."""
    values: dict[str, Any] = {}
    for key, text, where in _entries(file):
        name = key.lower().replace("-", "_")
        if name == "version":
            if text != str(FORMAT):
                raise UsageError(f"{where} is {text}, and this lungseg reads version {FORMAT}.")
            continue
        if name not in FIELDS:
            raise UsageError(f"{where} is not a setting. {did_you_mean(name, FIELDS)}")
        if name in values:
            raise UsageError(f"{where} is set twice.")
        value = _parse(name, text, where)
        if name == "model" and (file.parent / value).exists():
            value = str(file.parent / value)
        values[name] = file.parent / value if isinstance(value, Path) else value
    return values


def _entries(file: Path) -> list[tuple[str, str, str]]:
    """Return each key, value and place. Values stay text, so that the title 007 is not the number 7."""
    import yaml

    try:
        root = yaml.compose(file.read_bytes(), yaml.BaseLoader)
    except OSError as error:
        raise UsageError(f"{file} cannot be read: {error.strerror}.") from None
    except (yaml.YAMLError, RecursionError) as error:
        raise UsageError(f"{file} is not valid YAML: {error}") from None
    if root and not isinstance(root, yaml.MappingNode):
        raise UsageError(f"{file} must have lines such as 'port: 11112'.")
    entries = []
    for key, value in root.value if root else ():
        items = value.value if isinstance(value, yaml.SequenceNode) else [value]
        where = f"{file}, line {key.start_mark.line + 1}:"
        if not all(isinstance(node, yaml.ScalarNode) for node in (key, *items)):
            raise UsageError(
                f"{where} a setting is one value or a list, such as 'destination: PACS@host:104'."
            )
        entries.append((key.value, ",".join(item.value for item in items), f"{where} '{key.value}'"))
    return entries
