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

	"ptitrace/record/host"
)

// Job is this task's place in a parallel launch. It is zero for a task that runs alone.
type Job struct {
	// ID is the same for the ranks of one launch, and differs from one launch to the next.
	ID string
	// Ranks is 0 if the launcher does not tell.
	Rank, Ranks int
}

// launcher says where one kind of launcher puts a task's place in the environment.
type launcher struct {
	// rank and ranks name the variables. ranks is empty if the launcher tells no size.
	rank, ranks string
	id          func() string
	// ignored, if set, reports that the variables do not describe this task, and a later launcher decides.
	ignored func() bool
}

// A task inherits the variables of every launcher around it, as the daemon or agent that started it had them.
// So the innermost comes first: torchrun runs inside MPI, MPI inside Flux, and any of them inside Slurm.
// RANK and WORLD_SIZE alone come last, because batch scripts export them once for all their tasks.
var launchers = []launcher{
	{"RANK", "WORLD_SIZE", torchJob, outsideTorchrun},
	{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", openMPIJob, nil},
	{"PMI_RANK", "PMI_SIZE", pmiJob, func() bool { return one("PMI_SIZE") && one("SLURM_STEP_NUM_TASKS") }},
	{"FLUX_TASK_RANK", "FLUX_JOB_SIZE", schedulerJob, nil},
	{"PALS_RANKID", "", pmiJob, palsIsSlurms},
	{"PMIX_RANK", "", pmixJob, pmixIsSlurms},
	{"PMI_ID", "", pmiJob, nil},
	{"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", slurmJob, aloneInSlurm},
	{"SLURM_PROCID", "SLURM_NTASKS", slurmJob, aloneInSlurm},
	{"RANK", "WORLD_SIZE", torchJob, nil},
}

// CurrentJob reads the launcher's variables.
func CurrentJob() Job {
	for _, l := range launchers {
		rank, rankErr := strconv.Atoi(os.Getenv(l.rank))
		ranks, ranksErr := strconv.Atoi(os.Getenv(l.ranks))
		present := rankErr == nil && rank >= 0 && (l.ranks == "" || ranksErr == nil)
		if !present || l.ignored != nil && l.ignored() {
			continue
		}
		if l.ranks != "" && ranks <= 1 {
			break
		}
		id := cmp.Or(l.id(), schedulerJob(), "unnamed")
		return Job{strings.ToValidUTF8(id, "\uFFFD"), rank, ranks}
	}
	return Job{}
}

// one reports whether a variable that holds a size says 1.
func one(variable string) bool { return os.Getenv(variable) == "1" }

// palsIsSlurms and pmixIsSlurms report whether srun set that launcher's variables.
// Slurm's own variables are then used, since they also tell the size.
func palsIsSlurms() bool { return slurmStep() != "" && os.Getenv("PALS_APID") == slurmStep() }
func pmixIsSlurms() bool {
	return slurmStep() != "" && strings.HasPrefix(os.Getenv("PMIX_NAMESPACE"), "slurm.pmix.")
}

func outsideTorchrun() bool { return os.Getenv("TORCHELASTIC_RUN_ID") == "" || one("WORLD_SIZE") }

func aloneInSlurm() bool {
	return outsideStep() || cmp.Or(os.Getenv("SLURM_STEP_NUM_TASKS"), os.Getenv("SLURM_NTASKS")) == "1"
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

func schedulerJob() string {
	return cmp.Or(os.Getenv("FLUX_JOB_ID"), slurmJob(), os.Getenv("PBS_JOBID"), os.Getenv("LSB_JOBID"))
}

func slurmStep() string { return joinSet(os.Getenv("SLURM_JOB_ID"), ".", os.Getenv("SLURM_STEP_ID")) }

// slurmJob counts restarts, since a requeued job keeps its ID and numbers its steps afresh.
func slurmJob() string { return joinSet(slurmStep(), "-restart", os.Getenv("SLURM_RESTART_COUNT")) }

// torchJob falls back on the address at which the workers meet, since torchrun's ID is "none" unless
// the user gives one. Slurm's step would not do: each node's torchrun may have a step of its own.
func torchJob() string {
	id := os.Getenv("TORCHELASTIC_RUN_ID")
	if id == "" || id == "none" {
		address := joinSet(os.Getenv("MASTER_ADDR"), "-", os.Getenv("MASTER_PORT"))
		id = joinSet(address, "-", os.Getenv("SLURM_JOB_ID"))
	}
	if restarts := os.Getenv("TORCHELASTIC_RESTART_COUNT"); restarts != "0" {
		return joinSet(id, "-restart", restarts)
	}
	return id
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

func pmixJob() string { return cmp.Or(os.Getenv("PMIX_NAMESPACE"), pmiJob()) }

// hydraJob is for MPICH, whose launcher puts no job ID in the environment. The
// proxy on each node, which holds the other end of PMI_FD, was told the address
// at which mpiexec listens. Nothing is sent: the conversation is the program's.
func hydraJob() string {
	fd, err := strconv.Atoi(os.Getenv("PMI_FD"))
	if err != nil {
		return ""
	}
	words := host.PeerCommand(fd)
	if at := slices.Index(words, "--control-port"); at >= 0 && at+1 < len(words) {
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
