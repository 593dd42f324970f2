package record

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// Job is this task's place in an MPI or Slurm launch. It is zero for a task that runs alone.
type Job struct {
	// ID is the same for the ranks of one launch, and differs from one launch to the next.
	ID string
	// Ranks is 0 if the launcher does not tell.
	Rank, Ranks int
}

// MPI comes before Slurm, because mpirun inside an allocation leaves Slurm's
// variables as its daemon had them. Launchers that tell no size come last.
var launchers = []struct {
	rank, ranks string
	id          func() string
}{
	{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", openMPIJob},
	{"PMI_RANK", "PMI_SIZE", pmiJob},
	{"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", slurmJob},
	{"SLURM_PROCID", "SLURM_NTASKS", slurmJob},
	{"PALS_RANKID", "", pmiJob},
	{"PMIX_RANK", "", pmiJob},
	{"PMI_ID", "", pmiJob},
}

// CurrentJob reads the launcher's variables.
func CurrentJob() Job {
	for _, l := range launchers {
		rank, rankErr := strconv.Atoi(os.Getenv(l.rank))
		ranks, ranksErr := strconv.Atoi(os.Getenv(l.ranks))
		if rankErr != nil || rank < 0 || l.ranks != "" && ranksErr != nil || l.rank == "SLURM_PROCID" && outsideStep() {
			continue
		}
		if l.ranks != "" && ranks <= 1 {
			break
		}
		id := cmp.Or(l.id(), slurmJob(), os.Getenv("PBS_JOBID"), os.Getenv("LSB_JOBID"), "unnamed")
		return Job{strings.ToValidUTF8(id, "\uFFFD"), rank, ranks}
	}
	return Job{}
}

// firstSpecialStep begins the IDs that Slurm gives to a batch script and to salloc's shell.
const firstSpecialStep = 0xfffffff0

// outsideStep reports whether this is the script or shell of an allocation. It
// has a task's variables and the whole allocation's size, but runs alone.
func outsideStep() bool {
	if step, err := strconv.ParseUint(os.Getenv("SLURM_STEP_ID"), 10, 64); err == nil {
		return step >= firstSpecialStep
	}
	return os.Getenv("ENVIRONMENT") == "BATCH"
}

// slurmJob counts restarts, since a requeued job keeps its ID and numbers its steps afresh.
func slurmJob() string {
	return joinSet(joinSet(os.Getenv("SLURM_JOB_ID"), ".", os.Getenv("SLURM_STEP_ID")), "-restart", os.Getenv("SLURM_RESTART_COUNT"))
}

// openMPIJob adds a digest of the random key that version 4 gives each launch.
// The namespace comes from mpirun's pid, which is the same in every container.
func openMPIJob() string {
	namespace := cmp.Or(os.Getenv("PMIX_NAMESPACE"), os.Getenv("OMPI_MCA_ess_base_jobid"))
	if key := os.Getenv("OMPI_MCA_orte_precondition_transports"); key != "" {
		return joinSet(namespace, "-", fmt.Sprintf("%06x", crc32.ChecksumIEEE([]byte(key))>>8))
	}
	return namespace
}

func pmiJob() string {
	return cmp.Or(os.Getenv("I_MPI_HYDRA_UUID"), hydraJob(), os.Getenv("PALS_APID"),
		os.Getenv("PMI_KVSNAME"), os.Getenv("PMI_JOBID"), os.Getenv("PMIX_NAMESPACE"))
}

// hydraJob is for MPICH, whose launcher puts no job ID in the environment. The
// proxy on each node, which holds the other end of PMI_FD, was told the address
// at which mpiexec listens. Nothing is sent: the conversation is the program's.
func hydraJob() string {
	fd, err := strconv.Atoi(os.Getenv("PMI_FD"))
	if err != nil {
		return ""
	}
	proxy, err := syscall.GetsockoptUcred(fd, syscall.SOL_SOCKET, syscall.SO_PEERCRED)
	if err != nil {
		return ""
	}
	line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", proxy.Pid))
	words := strings.Split(string(line), "\x00")
	if at := slices.Index(words[:len(words)-1], "--control-port"); at >= 0 {
		return "hydra-" + strings.ReplaceAll(words[at+1], ":", "-")
	}
	return ""
}

// joinSet appends a separator and a suffix to a name, if both are set.
func joinSet(name, separator, suffix string) string {
	if name == "" || suffix == "" {
		return name
	}
	return name + separator + suffix
}

// Name puts the rank into a file's name, before its extension.
func (j Job) Name(path string) string {
	if j.ID == "" {
		return path
	}
	ext := filepath.Ext(path)
	return fmt.Sprintf("%s.rank%d%s", strings.TrimSuffix(path, ext), j.Rank, ext)
}
