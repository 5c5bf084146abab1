# SPDX-License-Identifier: GPL-2.0
"""Changes to a copy of the sources, which the guards must tell apart: breaks, and growth."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from record import Guard, save
from tree import Tree, Trouble

COPIED = ("uapi", "kmod", "libshim/include", "libshim/src", "libshim/cli", "selftests/abi",
          "selftests/host/kernel", "selftests/parsers")
UAPI = "uapi/linux/weft.h"
MAP = "libshim/libweft.map"
WIRE_H = "kmod/link/wire.h"
WIRE_C = "kmod/link/wire.c"
SETTINGS = "libshim/src/settings.c"
STAT_JSON = "libshim/cli/stat_json.c"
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

# A file, the text that is replaced where it first occurs, and the new text
Edit = tuple[str, str, str]


@dataclass(frozen=True)
class Alteration:
    guard: str
    name: str
    breaks: bool
    sign: str  # a part of the refusal, or of the new record
    edits: tuple[Edit, ...]

    def apply(self, guard: Guard, original: Tree, where: Path) -> Tree:
        tree = Tree(where, original.build, where, frozenset(edit[0] for edit in self.edits))
        for name in COPIED:
            shutil.copytree(original.top / name, where / name)
        shutil.copy(original.top / MAP, where / MAP)
        if self.guard == "python":
            (where / INIT).parent.mkdir(parents=True)
            for name, text in PACKAGE.items():
                (where / name).write_text(text)
            save(guard.path(tree), guard.gather(tree))
        for name, old, new in self.edits:
            text = (where / name).read_text()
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


ALTERATIONS = [
    bad("uapi", "swapped_members", "weft_rings.sq_tail was 0+4",
        (UAPI, "sq_tail;\n\t__u32 cq_head;", "cq_head;\n\t__u32 sq_tail;")),
    bad("uapi", "a_change_in_32_bits_only", "in 32 bits 0+4",
        (UAPI, "weft_buf {\n\t__aligned_u64", "weft_buf {\n\tunsigned long")),
    bad("uapi", "a_renumbered_enumerator", "WEFT_XOR was 8", (UAPI, "XOR = 8", "XOR = 99")),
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

    bad("symbols", "a_lost_symbol", "weft_accept@WEFT_1 is gone", (MAP, "\tweft_accept;\n", "")),
    bad("symbols", "another_version", "weft_cas@WEFT_1 is gone", (MAP, "WEFT_1 {", "WEFT_0 {")),
    bad("symbols", "a_changed_parameter", "weft_register_dmabuf@WEFT_1 was",
        ("libshim/include/weft_memory.h", "int fd, uint64_t", "int fd, uint32_t"),
        ("libshim/src/dmabuf.c", "int fd, uint64_t", "int fd, uint32_t")),
    good("symbols", "a_new_symbol", "weft_planted@WEFT_99: s32 ()",
         after(MAP, "};", "WEFT_99 { weft_planted; };"),
         after("libshim/src/dmabuf.c", '"internal.h"', "\nint weft_planted(void) { return 0; }")),

    bad("tool", "a_lost_command", "weft stat is gone",
        ("libshim/cli/main.c", "&stat_command,", "")),
    bad("tool", "an_option_that_needs_a_value", "weft config --apply was no value",
        ("libshim/cli/config.c", '"apply", no_', '"apply", required_')),
    bad("tool", "a_renamed_operator", "--op prod is gone",
        ("libshim/cli/collective.c", '"prod"', '"product"')),

    bad("json", "a_renamed_key", "busbw is gone",
        ("libshim/cli/collective_print.c", r'\"busbw\"', r'\"bus\"')),
    bad("json", "a_renamed_list", "rails is gone", (STAT_JSON, '"rails"', '"paths"')),
    bad("json", "a_renamed_counter", "recv is gone", (STAT_JSON, '"recv"', '"receive"')),
    good("json", "a_new_key", "planted: key",
         after(STAT_JSON, r'\"errors\": %llu', r', \"planted\": 0')),

    bad("settings", "a_renamed_key", "unknown key 'poll_idle'",
        (SETTINGS, '"poll_idle"', '"idle"')),
    bad("settings", "a_renamed_variable", "sets context.poll",
        (SETTINGS, '"WEFT_POLL"', '"WEFT_POLLING"')),
    bad("settings", "a_lost_spelling", "context.poll was", (SETTINGS, '{ "true", 1 },', "")),
    bad("settings", "a_narrower_range", "context.sq_entries range was",
        (SETTINGS, "MAX_ENTRIES 65536", "MAX_ENTRIES 32768")),
    bad("settings", "another_reading", "plain.conf link.class_tos was",
        (SETTINGS, "tos << 8 * i", "tos << 8 * (3 - i)")),
    bad("settings", "another_key_from_a_file", "text.key key was",
        ("libshim/src/key.c", "len--;", "len -= 2;")),
    bad("settings", "an_edited_file", "plain.conf was sha256",
        after("selftests/abi/stored/plain.conf", "[pool]", " ")),
    good("settings", "a_new_spelling", "planted=1",
         after(SETTINGS, '{ "true", 1 },', '{ "planted", 1 },')),

    bad("parameters", "a_renamed_one", "window_kib is gone",
        ("kmod/link/pace.c", "module_param(window_kib", "module_param(window")),
    bad("parameters", "one_made_read_only", "window_kib was 0644",
        ("kmod/link/pace.c", "window_kib, uint, 0644", "window_kib, uint, 0444")),

    bad("wire", "swapped_fields_of_a_token", "token v1 was",
        (WIRE_H, "incarnation;\n\t__le64 context;", "context;\n\t__le64 incarnation;")),
    bad("wire", "swapped_fields_of_a_frame", "frame PULL was",
        (WIRE_H, "len;\n\t__le32 rail;", "rail;\n\t__le32 len;")),
    bad("wire", "another_checksum", "token v1 is refused", (WIRE_C, "~crc32_le", "crc32_le")),
    bad("wire", "a_stricter_blob", "blob v1 is refused",
        (WIRE_C, "> WEFT_BLOB_ADDRESSES", "> 1")),
    bad("wire", "a_stricter_greeting", "greeting resuming is refused",
        (WIRE_C, "resume > 1", "resume")),
    bad("wire", "another_card", "card v1 is refused",
        ("libshim/src/card.c", "!= CARD_MAGIC", "!= HELLO_MAGIC")),
    bad("wire", "a_frame_without_a_sample", "WEFT_FRAME_PLANTED has no sample",
        (WIRE_H, "\tWEFT_NR_FRAME_TYPES,", "\tWEFT_FRAME_PLANTED, WEFT_NR_FRAME_TYPES,")),
    good("wire", "a_new_sample", "frame planted: sha256",
         after("selftests/abi/stored/v1.hex", "\n", "frame planted: 1f000000 07000000\n")),

    bad("python", "a_lost_export", "weft.Info is gone", (INIT, '"Info", ', "")),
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
