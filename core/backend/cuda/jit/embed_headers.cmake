# Writes OUTPUT, which holds each of HEADERS (relative to ROOT) as {"name", "text"}.
set(content "")
foreach(header IN LISTS HEADERS)
  file(READ ${ROOT}/${header} text)
  string(APPEND content "{\"${header}\", R\"voxmill(${text})voxmill\"},\n")
endforeach()
file(WRITE ${OUTPUT} "${content}")
