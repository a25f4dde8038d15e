# The same tests run alone, and as every rank of a job. MPI keeps memory to the end, so there only
# the count of objects looks for leaks.
function(wick_add_job name ranks pattern)
  add_test(NAME ${name} COMMAND mpirun --allow-run-as-root --oversubscribe --bind-to none -n ${ranks}
                                $<TARGET_FILE:test_dist> ${pattern})
  set(environment ASAN_OPTIONS=detect_leaks=0:malloc_context_size=0 OMPI_MCA_pml=ob1
                  OMPI_MCA_btl=self,vader ${ARGN})
  set_tests_properties(${name} PROPERTIES TIMEOUT 900 ENVIRONMENT "${environment}")
endfunction()

wick_add_job(dist_2_ranks 2 *)
wick_add_job(dist_3_ranks 3 *)
wick_add_job(dist_hosts_mpi 2 mpi_that* WICK_TEST_STARTS_MPI=1)

# On a device: with no link, with the fake driver's, and with one that fails its test. They
# follow test_gpu, whose cache of kernels they share.
set(cache ${CMAKE_CURRENT_BINARY_DIR}/cache)
set(link_folder ${CMAKE_CURRENT_BINARY_DIR}/fake-link)
add_test(NAME gpu_link_folder COMMAND sh -c "rm -rf \"$0\" && mkdir \"$0\"" ${link_folder})
set_tests_properties(gpu_link_folder PROPERTIES FIXTURES_SETUP link_folder)
foreach(driver no_link link wrong_link)
  wick_add_job(gpu_${driver} 2 device* WICK_TEST_DEVICE=opencl FAKE_DRIVER=${driver}
               FAKE_LINK=${link_folder} WICK_WORKER=${CMAKE_CURRENT_BINARY_DIR}/fake-worker
               WICK_CACHE_DIR=${cache}/wick POCL_CACHE_DIR=${cache}/pocl)
  set_tests_properties(gpu_${driver} PROPERTIES FIXTURES_REQUIRED link_folder DEPENDS gpu
                                                RESOURCE_LOCK link_folder)
endforeach()
add_dependencies(test_dist fake-worker)
