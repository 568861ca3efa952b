add_executable(guest_card)
bc635_sources(guest_card card)
target_link_libraries(guest_card PRIVATE bc635_model bc635_core)

add_executable(guest_agent)
bc635_sources(guest_agent agent)
target_link_libraries(guest_agent PRIVATE bc635_core)

add_library(without_kvm MODULE without_kvm.c)
set_target_properties(without_kvm PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})

add_custom_target(guest DEPENDS guest_card guest_agent without_kvm planted control_loop bc635d bc635ctl)
