#pragma once

// Makes a file part of the program, as `name` and `name_size`. Use it at global scope.
#define VOXMILL_EMBED(name, path)                                                        \
  asm(".pushsection .rodata\n" #name ":\n.incbin \"" path "\"\n" #name                   \
      "_end:\n"                                                                          \
      ".balign 4\n" #name "_size:\n.int " #name "_end - " #name "\n.popsection");        \
  extern "C" [[gnu::visibility("hidden")]] const char name[]; /* NOLINT: a declarator */ \
  extern "C" [[gnu::visibility("hidden")]] const int name##_size
