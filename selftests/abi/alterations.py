# SPDX-License-Identifier: GPL-2.0
"""Changes to a copy of the sources, which the guards must tell apart."""

import shutil
from dataclasses import dataclass, replace
from pathlib import Path

import changelog
from record import Guard, save
from symbols import DEBIAN
from tree import Tree, Trouble

COPIED = ("uapi", "kmod", "libshim/include", "libshim/src", "libshim/cli", "selftests/abi",
          "selftests/unit/kmod/include", "selftests/fuzz/parsers", "scripts/package/debian")
UAPI = "uapi/linux/weft.h"
MAP = "libshim/libweft.map"
WIRE_H = "kmod/wire/wire.h"
WIRE_C = "kmod/wire/check.c"
SETTINGS = "libshim/src/config/settings.c"
KEY = "libshim/src/connect/key.c"
STAT_JSON = "libshim/cli/stat/json.c"
INIT = "libshim/python/weft/__init__.py"
CORE = "libshim/python/weft/_core.py"
# The Python guard is tried on a package of its own, which has each way to make a name public.
PACKAGE = {
    INIT: 'from ._core import Group, Info, join as meet\n__all__ = ["Group", "Info", "meet"]\n',
    CORE: """from dataclasses import dataclass
class _Handle:
    def close(self, wait=True): ...
class Group(_Handle):
    def __init__(self): self.rank = 0
    def reduce(self, data, root=0, *, op="sum"): ...
@dataclass
class Info:
    name: str
    port: int
def join(address): ...
""",
}

# A file, the text that is replaced where it first occurs, and the new text. Without old
# text, the file is new.
Edit = tuple[str, str, str]


@dataclass(frozen=True)
class Alteration:
    guard: str
    name: str
    breaks: bool
    sign: str  # a part of the refusal, or of the new record
    edits: tuple[Edit, ...]
    changelog: str = ""
    removes: bool = False  # the sign is a part of the old record instead

    def apply(self, guard: Guard, original: Tree, where: Path) -> Tree:
        tree = Tree(where, original.build, where, frozenset(edit[0] for edit in self.edits))
        for name in COPIED:
            shutil.copytree(original.top / name, where / name)
        shutil.copy(original.top / MAP, where / MAP)
        (where / changelog.NAME).write_text(self.changelog)
        if self.guard == "python":
            (where / INIT).parent.mkdir(parents=True)
            for name, text in PACKAGE.items():
                (where / name).write_text(text)
            save(guard.path(tree), guard.gather(tree))
        for name, old, new in self.edits:
            text = (where / name).read_text() if old else ""
            if old not in text:
                raise Trouble(f"{name} no longer has {old!r}: update alterations.py")
            (where / name).write_text(text.replace(old, new, 1))
        return tree


def bad(guard: str, name: str, sign: str, *edits: Edit) -> Alteration:
    return Alteration(guard, name, True, sign, edits)


def good(guard: str, name: str, sign: str, *edits: Edit) -> Alteration:
    return Alteration(guard, name, False, sign, edits)


def after(name: str, old: str, more: str) -> Edit:
    return name, old, old + more


def announced(name: str, alteration: Alteration, removes: bool = False) -> Alteration:
    return replace(alteration, changelog=f"## Next\n### Breaks\n- `{name}` differs.\n",
                   removes=removes)


RENUMBERED = (UAPI, "XOR = 8", "XOR = 99")
LOST_SYMBOL = (MAP, "\tweft_accept;\n", "")
NEW_SYMBOL = (
    after(MAP, "};", "WEFT_99 { weft_planted; };"),
    after("libshim/src/memory/dmabuf.c", '"core/context.h"',
          "\nint weft_planted(void) { return 0; }"))
SWAPPED_TOKEN = (WIRE_H, "incarnation;\n\t__le64 context;", "context;\n\t__le64 incarnation;")
STORED = "stored files must read as before"

ALTERATIONS = [
    bad("uapi", "swapped_members", "weft_rings.sq_tail was 0+4",
        (UAPI, "sq_tail;\n\t__u32 cq_head;", "cq_head;\n\t__u32 sq_tail;")),
    bad("uapi", "a_change_in_32_bits_only", "in 32 bits 0+4",
        (UAPI, "weft_buf {\n\t__aligned_u64", "weft_buf {\n\tunsigned long")),
    bad("uapi", "a_renumbered_enumerator", "WEFT_XOR was 8", RENUMBERED),
    announced("WEFT_XOR", good("uapi", "an_announced_break", "WEFT_XOR: 99", RENUMBERED)),
    announced("WEFT_XOR_2", bad("uapi", "a_break_under_another_name", "no `WEFT_XOR`", RENUMBERED)),
    replace(bad("uapi", "a_break_listed_as_new", "no `WEFT_XOR`", RENUMBERED),
            changelog="## Next\n### Breaks\nNone.\n### New\n- `WEFT_XOR`\n"),
    replace(bad("uapi", "a_break_of_an_earlier_release", "no `WEFT_XOR`", RENUMBERED),
            changelog="## Next\n## Last\n### Breaks\n- `WEFT_XOR`\n"),
    bad("uapi", "a_renumbered_ioctl", "WEFT_IOC_GROUP was", (UAPI, "TYPE, 16)", "TYPE, 99)")),
    bad("uapi", "growth_without_a_size", "weft_member was 16",
        (UAPI, "endpoint;\n\t__u32 reserved;\n};", "endpoint;\n\t__u32 reserved, more[2];\n};")),
    bad("uapi", "a_member_in_old_padding", "weft_buf.flags is new",
        ("selftests/abi/records/uapi.txt", "weft_buf.flags: 20+4 u32\n", "")),
    good("uapi", "a_new_enumerator", "WEFT_PLANTED: 99",
         after(UAPI, "WEFT_XOR = 8,", "WEFT_PLANTED = 99,")),
    good("uapi", "a_reserved_field_in_use", "weft_rings.planted: 8+4",
         (UAPI, "reserved0[30]", "planted, reserved0[29]")),
    good("uapi", "growth_after_a_size", "weft_end_arg.planted: 40+8",
         after(UAPI, "weft_end_arg {\n\tstruct weft_arg arg;", "__aligned_u64 planted;")),

    bad("headers", "a_changed_constant", "WEFT_NO_COLOR was -1",
        ("libshim/include/weft_group.h", "COLOR (-1)", "COLOR (-2)")),
    bad("headers", "a_moved_member", "weft_lease.data was",
        ("libshim/include/weft_lease.h", "\tvoid *data;", "\tvoid *planted, *data;")),
    good("headers", "growth_after_a_size", "weft_port.planted: 152+8",
         after("libshim/include/weft_config.h", "char pci[24];", "char planted[8];")),

    bad("symbols", "a_lost_symbol", "weft_accept@WEFT_1 is gone", LOST_SYMBOL),
    announced("weft_accept()", good("symbols", "an_announced_loss", "weft_accept@", LOST_SYMBOL),
              removes=True),
    bad("symbols", "another_version", "weft_accept@WEFT_1 is gone", LOST_SYMBOL,
        after(MAP, "WEFT_2 {\nglobal:", "weft_accept;")),
    bad("symbols", "a_changed_parameter", "weft_register_dmabuf@WEFT_1 was",
        ("libshim/include/weft_memory.h", "int fd, uint64_t", "int fd, uint32_t"),
        ("libshim/src/memory/dmabuf.c", "int fd, uint64_t", "int fd, uint32_t")),
    bad("symbols", "a_node_that_the_package_lacks", "no line for WEFT_99", *NEW_SYMBOL),
    good("symbols", "a_new_symbol", "weft_planted@WEFT_99: s32 ()", *NEW_SYMBOL,
         after(DEBIAN, "libweft-dev\n", " (symver)WEFT_99 99\n")),

    bad("tool", "a_lost_command", "weft stat is gone",
        ("libshim/cli/main.c", "&stat_command,", "")),
    announced("weft stat", good("tool", "an_announced_loss", "weft stat --json",
                                ("libshim/cli/main.c", "&stat_command,", "")), removes=True),
    bad("tool", "an_option_that_needs_a_value", "weft config --apply was no value",
        ("libshim/cli/node/config.c", '"apply", no_', '"apply", required_')),
    bad("tool", "a_renamed_operator", "--op prod is gone",
        ("libshim/cli/bench/collective.c", '"prod"', '"product"')),

    bad("json", "a_renamed_key", "busbw is gone",
        ("libshim/cli/bench/collective_print.c", r'\"busbw\"', r'\"bus\"')),
    bad("json", "a_renamed_list", "rails is gone", (STAT_JSON, '"rails"', '"paths"')),
    bad("json", "a_renamed_counter", "recv is gone", (STAT_JSON, '"recv"', '"receive"')),
    good("json", "a_new_key", "planted: key",
         after(STAT_JSON, r'\"errors\": %llu', r', \"planted\": 0')),

    bad("settings", "a_renamed_key", "unknown key 'poll_idle'",
        (SETTINGS, '"poll_idle"', '"idle"')),
    bad("settings", "a_renamed_variable", "sets context.poll",
        (SETTINGS, '"WEFT_POLL"', '"WEFT_POLLING"')),
    announced("WEFT_POLL", good(
        "settings", "an_announced_variable", "WEFT_POLLING: context.poll",
        (SETTINGS, '"WEFT_POLL"', '"WEFT_POLLING"'),
        ("selftests/abi/stored/planted.env", "", "WEFT_POLLING=on\n"))),
    announced("context.poll", bad("settings", "an_announced_loss_of_a_spelling", STORED,
                                  (SETTINGS, '{ "true", 1 },', ""))),
    bad("settings", "a_lost_spelling", "context.poll was", (SETTINGS, '{ "true", 1 },', "")),
    bad("settings", "a_narrower_range", "context.sq_entries range was",
        (SETTINGS, "MAX_ENTRIES 65536", "MAX_ENTRIES 32768")),
    bad("settings", "another_reading", "plain.conf link.class_tos was",
        (SETTINGS, "tos << 8 * i", "tos << 8 * (3 - i)")),
    bad("settings", "another_key_from_a_file", "text.key key was",
        (KEY, "start < end && is_blank(*start)", "false")),
    bad("settings", "a_binary_key_taken_for_utf8", "binary-bom.key key was",
        after(KEY, "file->chars[file->count++])", " && utf16")),
    bad("settings", "a_binary_key_taken_for_utf16", "binary-utf16.key key was",
        (KEY, "!utf16 || is_plainly_utf16(file)", "true")),
    bad("settings", "an_edited_file", "plain.conf was sha256",
        after("selftests/abi/stored/plain.conf", "[pool]", " ")),
    good("settings", "a_new_spelling", "planted=1",
         after(SETTINGS, '{ "true", 1 },', '{ "planted", 1 },')),

    bad("parameters", "a_renamed_one", "window_kib is gone",
        ("kmod/link/qos/pacing.c", "module_param(window_kib", "module_param(window")),
    bad("parameters", "one_made_read_only", "window_kib was 0644",
        ("kmod/link/qos/pacing.c", "window_kib, uint, 0644", "window_kib, uint, 0444")),

    bad("stored", "swapped_fields_of_a_token", "token v1 was", SWAPPED_TOKEN),
    announced("token v1", bad("stored", "an_announced_break", STORED, SWAPPED_TOKEN)),
    bad("stored", "another_checksum", "token v1 is refused", (WIRE_C, "~crc32_le", "crc32_le")),
    bad("stored", "a_stricter_blob", "blob v1 is refused",
        (WIRE_C, "> WEFT_BLOB_ADDRESSES", "> 1")),
    bad("stored", "a_lost_sample", "token v1 is gone",
        ("selftests/abi/stored/v1.hex", "token v1", "token v2")),

    good("wire", "another_layout", "weft_wire_pair.second: 12+4",
         after(WIRE_H, "struct weft_wire_pair {", "__le32 planted[2];")),
    good("wire", "a_new_frame_type", "WEFT_FRAME_PLANTED",
         (WIRE_H, "\tWEFT_NR_FRAME_TYPES,", "\tWEFT_FRAME_PLANTED, WEFT_NR_FRAME_TYPES,")),
    good("wire", "another_constant", "WEFT_WIRE_VERSION: 99",
         after(WIRE_H, "#define WEFT_WIRE_VERSION", " 99 //")),
    good("wire", "another_card", "RANK_ADDR_VERSION: 99",
         after("libshim/src/group/rank_addr.h", "#define RANK_ADDR_VERSION", " 99 //")),

    bad("python", "a_lost_export", "weft.Info is gone", (INIT, '"Info", ', "")),
    announced("weft.Info", good("python", "an_announced_loss", "weft.Info.__init__",
                                (INIT, '"Info", ', "")), removes=True),
    announced("weft.Group", bad("python", "a_loss_that_is_named_too_vaguely", "no `Group.close`",
                                (CORE, "close", "end"))),
    bad("python", "a_lost_inherited_method", "weft.Group.close is gone", (CORE, "close", "end")),
    bad("python", "a_lost_attribute", "weft.Group.rank is gone", (CORE, ".rank", "._rank")),
    bad("python", "a_renamed_parameter", "weft.meet was", (CORE, "(address)", "(host)")),
    bad("python", "a_required_parameter", "weft.meet was", (CORE, "(address)", "(address, key)")),
    bad("python", "another_default", "weft.Group.reduce was", (CORE, '"sum"', '"max"')),
    bad("python", "a_keyword_only_parameter", "weft.Group.reduce was",
        (CORE, "root=0, *,", "*, root=0,")),
    bad("python", "a_field_between_others", "weft.Info.__init__ was",
        after(CORE, "name: str\n", "    mtu: int\n")),
    good("python", "an_optional_parameter", "weft.meet: def (address, key=None)",
         (CORE, "(address)", "(address, key=None)")),
]
