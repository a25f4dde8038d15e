# The same tests run alone, and as every rank of a job. MPI keeps memory to the end, so there only
# the count of objects looks for leaks.
foreach(ranks 2 3)
  add_test(NAME dist_${ranks}_ranks COMMAND mpirun --allow-run-as-root --oversubscribe --bind-to none
                                            -n ${ranks} $<TARGET_FILE:test_dist>)
  set_tests_properties(dist_${ranks}_ranks PROPERTIES TIMEOUT 300 ENVIRONMENT
                       "ASAN_OPTIONS=detect_leaks=0;OMPI_MCA_pml=ob1;OMPI_MCA_btl=self,vader")
endforeach()
