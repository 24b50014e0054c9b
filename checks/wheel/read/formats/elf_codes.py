"""The numbers of elf.h that we use. pyelftools has them too, but takes 20 ms to import."""

ET_EXEC, ET_DYN = 2, 3
PT_LOAD, PT_DYNAMIC, PT_INTERP, PT_NOTE = 1, 2, 3, 4
PT_GNU_STACK, PT_GNU_RELRO = 0x6474E551, 0x6474E552
PF_X, PF_W = 1, 2
SHT_SYMTAB, SHT_NOBITS, SHT_DYNSYM = 2, 8, 11
NT_GNU_BUILD_ID, NT_GNU_PROPERTY_TYPE_0 = 3, 5
STB_GLOBAL = 1
STT_OBJECT, STT_TLS = 1, 6
STV_INTERNAL, STV_HIDDEN = 1, 2
DF_1_PIE = 0x8000000
VER_FLG_WEAK = 2
# By name, since errors name them.
DYNAMIC_TAGS = {
    "DT_NULL": 0,
    "DT_NEEDED": 1,
    "DT_HASH": 4,
    "DT_STRTAB": 5,
    "DT_SYMTAB": 6,
    "DT_STRSZ": 10,
    "DT_SONAME": 14,
    "DT_RPATH": 15,
    "DT_DEBUG": 21,
    "DT_RUNPATH": 29,
    "DT_GNU_HASH": 0x6FFFFEF5,
    "DT_VERSYM": 0x6FFFFFF0,
    "DT_FLAGS_1": 0x6FFFFFFB,
    "DT_VERNEED": 0x6FFFFFFE,
}
