# Provides each dependency from the first source that has it: find_package, conda-forge, FetchContent.
# Setting FETCHCONTENT_SOURCE_DIR_<NAME> goes straight to the last.
include(FetchContent)

set(einloom_xsimd_version 13.2.0)
set(einloom_json_version 3.12.0)
set(einloom_oldest_json_version 3.11)
set(einloom_zlib_version 1.3.1)
set(einloom_catch2_version 3.7.1)

# Installs `package`, and any that follow it, into the build folder. Sets `folder` to their prefix, or to nothing.
function(einloom_install_from_conda version folder package)
  set(${folder} "" PARENT_SCOPE)
  find_program(EINLOOM_CONDA NAMES micromamba conda DOC "Installs missing dependencies; OFF to do without")
  if(NOT EINLOOM_CONDA)
    return()
  endif()
  set(prefix "${PROJECT_BINARY_DIR}/conda/${package}")
  set(requests ${package} ${ARGN})
  list(TRANSFORM requests APPEND =${version})
  message(STATUS "einloom: installing ${package} ${version} from conda-forge")
  file(REMOVE_RECURSE "${prefix}")
  # Without --no-deps the prefix would hold a second C++ runtime.
  execute_process(
    COMMAND "${EINLOOM_CONDA}" create --yes --quiet --no-deps --prefix "${prefix}"
            --override-channels --channel conda-forge ${requests}
    RESULT_VARIABLE failed OUTPUT_VARIABLE log ERROR_VARIABLE log)
  if(failed)
    message(WARNING "einloom: ${EINLOOM_CONDA} could not install ${package}:\n${log}")
  else()
    set(${folder} "${prefix}" PARENT_SCOPE)
  endif()
endfunction()

# Sets `found` to whether `package` was found, if need be after installing it into the build folder.
# `content` is HEADERS or LIBRARIES; conda's libraries are of no use to a cross build.
# A further argument is an older version that will do, if it is there already.
function(einloom_find_or_install package version content found)
  set(${found} FALSE PARENT_SCOPE)
  string(TOUPPER ${package} upper_name)
  string(TOLOWER ${package} lower_name)
  if(FETCHCONTENT_SOURCE_DIR_${upper_name})
    return()
  endif()

  set(versions ${ARGN} ${version})
  list(GET versions 0 oldest)
  find_package(${package} ${oldest} CONFIG QUIET)
  if(NOT ${package}_FOUND AND (content STREQUAL "HEADERS" OR NOT CMAKE_CROSSCOMPILING))
    einloom_install_from_conda(${version} prefix ${lower_name})
    if(prefix)
      find_package(${package} ${version} CONFIG QUIET PATHS "${prefix}" NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH)
    endif()
  endif()

  if(${package}_FOUND)
    message(STATUS "einloom: ${package} ${${package}_VERSION} from ${${package}_DIR}")
    set(${found} TRUE PARENT_SCOPE)
  endif()
endfunction()

# Defines the target `xsimd`, unless the enclosing project already has.
function(einloom_require_xsimd)
  if(TARGET xsimd)
    return()
  endif()
  einloom_find_or_install(xsimd ${einloom_xsimd_version} HEADERS found)
  if(found)
    return()
  endif()
  message(STATUS "einloom: xsimd ${einloom_xsimd_version} by FetchContent")
  # Only the headers are wanted. Naming a folder without a CMakeLists.txt keeps xsimd's install rules
  # out of the enclosing project.
  FetchContent_Declare(xsimd
    URL https://github.com/xtensor-stack/xsimd/archive/${einloom_xsimd_version}.tar.gz
    URL_HASH SHA256=edd8cd3d548c185adc70321c53c36df41abe64c1fe2c67bc6d93c3ecda82447a
    SOURCE_SUBDIR include)
  FetchContent_MakeAvailable(xsimd)
  if(NOT TARGET xsimd)
    add_library(xsimd INTERFACE IMPORTED)
    target_include_directories(xsimd INTERFACE "${xsimd_SOURCE_DIR}/include")
  endif()
endfunction()

# The folder of nlohmann_json's headers. Its package names that folder twice.
set(einloom_json_headers
    "$<REMOVE_DUPLICATES:$<TARGET_PROPERTY:nlohmann_json::nlohmann_json,INTERFACE_INCLUDE_DIRECTORIES>>")

# Defines the target `nlohmann_json::nlohmann_json`, unless the enclosing project already has.
function(einloom_require_json)
  if(TARGET nlohmann_json::nlohmann_json)
    return()
  endif()
  einloom_find_or_install(nlohmann_json ${einloom_json_version} HEADERS found ${einloom_oldest_json_version})
  if(found)
    return()
  endif()
  message(STATUS "einloom: nlohmann_json ${einloom_json_version} by FetchContent")
  FetchContent_Declare(nlohmann_json
    URL https://github.com/nlohmann/json/archive/v${einloom_json_version}.tar.gz
    URL_HASH SHA256=4b92eb0c06d10683f7447ce9406cb97cd4b453be18d7279320f7b2f025c10187
    SOURCE_SUBDIR include)
  FetchContent_MakeAvailable(nlohmann_json)
  if(NOT TARGET nlohmann_json::nlohmann_json)
    add_library(nlohmann_json::nlohmann_json INTERFACE IMPORTED)
    target_include_directories(nlohmann_json::nlohmann_json INTERFACE "${nlohmann_json_SOURCE_DIR}/include")
  endif()
endfunction()

# Defines the target `ZLIB::ZLIB` if it can. zlib is not fetched, as building it would need a C compiler, and would
# put a second zlib into most programs.
function(einloom_look_for_zlib)
  if(NOT TARGET ZLIB::ZLIB)
    find_package(ZLIB QUIET)
  endif()
  if(NOT TARGET ZLIB::ZLIB AND NOT CMAKE_CROSSCOMPILING AND NOT CMAKE_DISABLE_FIND_PACKAGE_ZLIB)
    einloom_install_from_conda(${einloom_zlib_version} prefix zlib libzlib)
    if(prefix)
      set(ZLIB_ROOT "${prefix}")
      # The first search may have found the library without its header.
      unset(ZLIB_LIBRARY_RELEASE CACHE)
      unset(ZLIB_LIBRARY)
      # A program must not depend on the build folder.
      set(ZLIB_USE_STATIC_LIBS ON)
      find_package(ZLIB QUIET)
    endif()
  endif()
  if(NOT TARGET ZLIB::ZLIB)
    message(STATUS "einloom: zlib was not found, so einloom::io lacks .npz files and el::inspect")
  endif()
endfunction()

# Defines the target `Catch2::Catch2`.
function(einloom_require_catch2)
  einloom_find_or_install(Catch2 ${einloom_catch2_version} LIBRARIES found)
  if(found)
    return()
  endif()
  message(STATUS "einloom: Catch2 ${einloom_catch2_version} by FetchContent")
  FetchContent_Declare(Catch2
    URL https://github.com/catchorg/Catch2/archive/v${einloom_catch2_version}.tar.gz
    URL_HASH SHA256=c991b247a1a0d7bb9c39aa35faf0fe9e19764213f28ffba3109388e62ee0269c
    SYSTEM)
  FetchContent_MakeAvailable(Catch2)
  set_target_properties(Catch2 PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 32)
  set_target_properties(Catch2WithMain PROPERTIES EXCLUDE_FROM_ALL ON)
endfunction()
