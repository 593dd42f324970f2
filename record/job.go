package record

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// Job is this task's place in an MPI or Slurm launch. It is zero for a task that runs alone.
type Job struct {
	ID          string
	Rank, Ranks int
}

// MPI comes before Slurm, because mpirun inside an allocation leaves Slurm's
// variables as its daemon had them. A batch script itself has no step.
var launchers = []struct{ rank, ranks string }{
	{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
	{"PMI_RANK", "PMI_SIZE"},
	{"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"},
	{"SLURM_PROCID", "SLURM_NTASKS"},
}

// CurrentJob reads the launcher's variables.
func CurrentJob() Job {
	for _, l := range launchers {
		rank, rankErr := strconv.Atoi(os.Getenv(l.rank))
		ranks, ranksErr := strconv.Atoi(os.Getenv(l.ranks))
		if rankErr != nil || ranksErr != nil || rank < 0 {
			continue
		}
		if ranks <= 1 || l.ranks == "SLURM_NTASKS" && inBatchScript() {
			break
		}
		return Job{jobID(), rank, ranks}
	}
	return Job{}
}

func inBatchScript() bool {
	return os.Getenv("ENVIRONMENT") == "BATCH" && os.Getenv("SLURM_STEP_ID") == ""
}

func jobID() string {
	slurm := os.Getenv("SLURM_JOB_ID")
	if step := os.Getenv("SLURM_STEP_ID"); slurm != "" && step != "" {
		slurm += "." + step
	}
	return cmp.Or(os.Getenv("PMIX_NAMESPACE"), os.Getenv("OMPI_MCA_ess_base_jobid"), os.Getenv("PMI_KVSNAME"),
		os.Getenv("PMI_JOBID"), slurm, os.Getenv("PBS_JOBID"), os.Getenv("LSB_JOBID"), "unnamed")
}

// Name puts the rank into a file's name, before its extension.
func (j Job) Name(path string) string {
	if j.Ranks == 0 {
		return path
	}
	ext := filepath.Ext(path)
	return fmt.Sprintf("%s.rank%d%s", strings.TrimSuffix(path, ext), j.Rank, ext)
}
