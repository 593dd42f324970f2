package testenv

import "testing"

// OpenMPI returns cmd set up for mpirun.openmpi: any number of ranks, as any
// user, on the loopback interface alone. It makes the test a heavy one.
func OpenMPI(t testing.TB, cmd Cmd) Cmd {
	t.Helper()
	Heavy(t)
	Tool(t, "mpirun.openmpi", "openmpi-bin")
	return cmd.With(
		"OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1", "OMPI_MCA_rmaps_base_oversubscribe=1",
		"OMPI_MCA_oob_tcp_if_include=lo", "OMPI_MCA_pml=ob1", "OMPI_MCA_btl=self,vader",
	)
}
