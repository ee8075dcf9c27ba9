cmake_minimum_required(VERSION 3.18)
project(simulation C Fortran)
find_package(ndslab 0.1 REQUIRED)
set(MPI_EXECUTABLE_SUFFIX .openmpi)
find_package(MPI REQUIRED)

add_executable(mesh_c mesh.c)
target_link_libraries(mesh_c ndslab::ndslab MPI::MPI_C)

add_executable(mesh_fortran mesh.f90 ${ndslab_FORTRAN_DIR}/ndslab.F90 ${ndslab_FORTRAN_DIR}/ndslab_mpi.f90)
target_compile_options(mesh_fortran PRIVATE -std=f2018 -fcheck=bounds)
target_link_libraries(mesh_fortran ndslab::ndslab MPI::MPI_Fortran)
