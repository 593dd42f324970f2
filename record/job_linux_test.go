package record

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"ptitrace/format"
	"ptitrace/internal/testenv"
)

func TestLaunchersVariables(t *testing.T) {
	const (
		script = "SLURM_JOB_ID=81 SLURM_PROCID=0 SLURM_NTASKS=8 ENVIRONMENT=BATCH "
		step   = script + "SLURM_STEP_ID=2 SLURM_PROCID=3 SLURM_STEP_NUM_TASKS=4 "
		alone  = step + "SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=1 "
		torch  = "RANK=6 WORLD_SIZE=8 MASTER_ADDR=n1 MASTER_PORT=29500 TORCHELASTIC_RESTART_COUNT=0 "
		flux   = "FLUX_TASK_RANK=2 FLUX_JOB_SIZE=3 FLUX_JOB_ID=f3ETx "
	)
	for name, c := range map[string]struct {
		env  string
		want Job
	}{
		"no launcher":          {"", Job{}},
		"batch script":         {script, Job{}},
		"salloc's shell":       {"SLURM_JOB_ID=81 SLURM_STEP_ID=4294967290 SLURM_PROCID=0 SLURM_NTASKS=8", Job{}},
		"srun":                 {step, Job{"81.2", 3, 4}},
		"srun of one task":     {alone + "PMIX_RANK=0 PMIX_NAMESPACE=slurm.pmix.81.2 PMI_RANK=0 PMI_SIZE=1", Job{}},
		"requeued":             {step + "SLURM_RESTART_COUNT=1", Job{"81.2-restart1", 3, 4}},
		"srun with PMI":        {step + "PMI_RANK=3 PMI_SIZE=4", Job{"81.2", 3, 4}},
		"Slurm without a step": {"SLURM_JOB_ID=81 SLURM_PROCID=1 SLURM_NTASKS=2", Job{"81", 1, 2}},
		"mpirun in a step":     {step + "OMPI_COMM_WORLD_RANK=9 OMPI_COMM_WORLD_SIZE=16 PMIX_NAMESPACE=prterun-n1-7@1", Job{"prterun-n1-7@1", 9, 16}},
		"mpirun of one rank":   {step + "OMPI_COMM_WORLD_RANK=0 OMPI_COMM_WORLD_SIZE=1", Job{}},
		"Intel MPI":            {script + "PMI_RANK=1 PMI_SIZE=2 I_MPI_HYDRA_UUID=0771-419a", Job{"0771-419a", 1, 2}},
		"PALS":                 {"PALS_RANKID=5 PALS_APID=c0ffee PBS_JOBID=12.host", Job{"c0ffee", 5, 0}},
		"no number":            {"PMI_RANK=first PMI_SIZE=2", Job{}},

		"srun with PMIx":   {step + "PMIX_RANK=3 PMIX_NAMESPACE=slurm.pmix.81.2", Job{"81.2", 3, 4}},
		"srun with PALS":   {step + "PALS_RANKID=3 PALS_APID=81.2", Job{"81.2", 3, 4}},
		"PMIx in a step":   {step + "PMIX_RANK=9 PMIX_NAMESPACE=prte@1 PMI_JOBID=81.2", Job{"prte@1", 9, 0}},
		"PMIx in one task": {alone + "PMI_RANK=0 PMI_SIZE=1 PMIX_RANK=2 PMIX_NAMESPACE=prte@1", Job{"prte@1", 2, 0}},
		"PALS in a step":   {step + "PALS_RANKID=9 PALS_APID=c0ffee", Job{"c0ffee", 9, 0}},
		"PMI_ID in a step": {step + "PMI_ID=9", Job{"81.2", 9, 0}},

		"torchrun":               {torch + "TORCHELASTIC_RUN_ID=d1ce", Job{"d1ce", 6, 8}},
		"torchrun, restarted":    {torch + "TORCHELASTIC_RUN_ID=d TORCHELASTIC_RESTART_COUNT=2", Job{"d-restart2", 6, 8}},
		"torchrun in a step":     {step + torch + "TORCHELASTIC_RUN_ID=none", Job{"n1-29500-81", 6, 8}},
		"a torchrun for a task":  {step + "RANK=0 WORLD_SIZE=1 TORCHELASTIC_RUN_ID=d1ce", Job{"81.2", 3, 4}},
		"RANK and WORLD_SIZE":    {"RANK=1 WORLD_SIZE=2", Job{"unnamed", 1, 2}},
		"the same, in one task":  {alone + "RANK=1 WORLD_SIZE=2", Job{"81.2", 1, 2}},
		"the same, from a batch": {step + "RANK=0 WORLD_SIZE=4", Job{"81.2", 3, 4}},
		"RANK alone":             {"RANK=3", Job{}},

		"Flux":                    {flux, Job{"f3ETx", 2, 3}},
		"Flux with PMI in a step": {step + flux + "PMI_RANK=2 PMI_SIZE=3", Job{"f3ETx", 2, 3}},
		"Flux job of one task":    {step + flux + "FLUX_TASK_RANK=0 FLUX_JOB_SIZE=1", Job{}},
	} {
		t.Run(name, func(t *testing.T) {
			for _, inherited := range os.Environ() {
				name, _, _ := strings.Cut(inherited, "=")
				t.Setenv(name, "")
			}
			for assignment := range strings.FieldsSeq(c.env) {
				name, value, _ := strings.Cut(assignment, "=")
				t.Setenv(name, value)
			}
			if got := CurrentJob(); got != c.want {
				t.Errorf("got %+v, want %+v", got, c.want)
			}
		})
	}
}

func TestRealLaunchers(t *testing.T) {
	for _, c := range []struct{ pkg, library, launcher string }{
		{"openmpi-bin", "libmpi.so.40", "mpirun.openmpi"},
		// Two host names get a proxy each, as two nodes would.
		{"mpich", "libmpich.so.12", "mpiexec.hydra -launcher fork -localhost 127.0.0.1 -hosts localhost,127.0.0.1"},
	} {
		t.Run(c.pkg, func(t *testing.T) {
			cmd := testenv.OpenMPI(t, testenv.PoCL.Cmd(t)).With("UCX_TLS=self,sm")
			launcher := strings.Fields(c.launcher)
			program := testenv.CC(t, "testdata/mpi.c", "-lOpenCL", testenv.File(t, "/usr/lib/*/"+c.library, c.pkg))
			jobs := map[string]int{}
			for _, name := range []string{"first", "second"} {
				cmd.OK(t, testenv.Tool(t, launcher[0], c.pkg), append(launcher[1:], "-n", "4", testenv.Ptirec(t), "-o", name+".ptr", program)...)
				for rank := range 4 {
					trace, err := os.ReadFile(filepath.Join(cmd.Dir, fmt.Sprintf("%s.rank%d.ptr", name, rank)))
					if err != nil {
						t.Fatal(err)
					}
					r, err := format.NewReader(bytes.NewReader(trace), int64(len(trace)))
					if err != nil || !r.Ended || r.Header.Rank != rank || r.Header.Ranks != 4 {
						t.Fatalf("rank %d: %+v, %v", rank, r, err)
					}
					if jobs[r.Header.Job]++; jobs[r.Header.Job] != rank+1 {
						t.Errorf("after rank %d of the %s launch, the jobs have these ranks: %v", rank, name, jobs)
					}
				}
			}
		})
	}
}
