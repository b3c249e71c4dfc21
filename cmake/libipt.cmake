# Intel's decoder, as the target libipt if it is installed. Only tests and the benchmark use it.

find_library(IPT_LIBRARY ipt)
find_path(IPT_INCLUDE intel-pt.h)
if(IPT_LIBRARY AND IPT_INCLUDE)
  add_library(libipt INTERFACE)
  target_compile_definitions(libipt INTERFACE HAVE_LIBIPT)
  target_include_directories(libipt SYSTEM INTERFACE ${IPT_INCLUDE})
  target_link_libraries(libipt INTERFACE ${IPT_LIBRARY})
endif()
