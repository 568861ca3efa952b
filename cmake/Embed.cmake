# bc635_embed(TARGET HEADER NAMESPACE [CONSTANT FILE]...) defines each std::string_view that the header declares as the
# text of its file. A change to a file makes the build configure again.
function(bc635_embed target header namespace)
    set(code "#include \"${header}\"\n")
    while(ARGN)
        list(POP_FRONT ARGN constant file)
        file(READ ${file} text)
        string(APPEND code "const std::string_view ${namespace}::${constant} = R\"embedded(${text})embedded\";\n")
        set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
    endwhile()
    string(MAKE_C_IDENTIFIER ${header} name)
    file(CONFIGURE OUTPUT ${name}.cpp CONTENT "@code@" @ONLY)
    target_sources(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
endfunction()
