# Writes the files of FOLDER to OUTPUT, as the table that pages.h declares.
file(GLOB names RELATIVE ${FOLDER} ${FOLDER}/*.py ${FOLDER}/*.json)
set(code "#include \"analyzer/cli/pages.h\"\n\nconst PageFile page_files[] = {\n")
foreach(name ${names})
  file(READ ${FOLDER}/${name} bytes HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${bytes}")
  string(APPEND code "    {\"${name}\", (const unsigned char[]){${bytes}0}},\n")
endforeach()
file(WRITE ${OUTPUT} "${code}    {0},\n};\n")
