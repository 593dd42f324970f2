// devices lists the devices in two ways that a recorder may trip over. It needs the fault signals-in-query.
#include "common.h"

#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

static int child_status = -1;

static void *fork_and_list(void *unused) {
	pid_t child = fork();
	if (!child) {
		alarm(20);
		exit(zeDeviceGet(driver, &(uint32_t){1}, &device));
	}
	EXPECT(waitpid(child, &child_status, 0) == child);
	return unused;
}

// Another thread forks while this one is inside the recorder's query.
static void in_query(int number) {
	pthread_t thread;
	signal(number, SIG_IGN);
	pthread_create(&thread, NULL, fork_and_list, NULL);
	pthread_join(thread, NULL);
}

int main(void) {
	OK(zeInit(0));
	signal(SIGUSR1, in_query); // only now, since PoCL sets a handler of its own
	OK(zeDriverGet(&(uint32_t){1}, &driver));
	// With the count 0 the driver leaves the array as it is, so this is no device.
	ze_device_handle_t unwritten = (ze_device_handle_t)&child_status;
	OK(zeDeviceGet(driver, &(uint32_t){0}, &unwritten));
	OK(zeDeviceGet(driver, &(uint32_t){1}, &device));
	printf("the child ended with %d\n", child_status);
}
