# The .deb that ./dev package builds.

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The hindtrace developers <maintainers@hindtrace.invalid>"
    CACHE STRING "The Maintainer field of the .deb")
set(CPACK_STRIP_FILES ON)
set(CPACK_PRE_BUILD_SCRIPTS ${PROJECT_SOURCE_DIR}/cmake/debian_layout.cmake)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
  OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
  "Records and decodes Intel PT, Arm SPE and LBR. This package has the command,
the C library with its header, and the Python module.")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(control ${PROJECT_BINARY_DIR}/generated/debian)
file(CONFIGURE OUTPUT ${control}/shlibs CONTENT "libhindtrace 0 hindtrace (>= ${PROJECT_VERSION})\n")
file(CONFIGURE OUTPUT ${control}/triggers CONTENT "activate-noawait ldconfig\n")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${control}/shlibs ${control}/triggers)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
# These are run or loaded on demand, so dpkg-shlibdeps cannot see them.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libarchive13, libmicrohttpd12")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "qemu-user, libdebuginfod1")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libcapstone4 | libcapstone5, python3, qemu-system-x86, xdg-utils")
include(CPack)
