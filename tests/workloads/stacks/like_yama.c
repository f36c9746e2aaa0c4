/* Runs a command under the rule of Yama's ptrace_scope 1, which is a setting of the whole machine:
 * only an ancestor may use process_vm_readv. Prints how many calls it allowed and refused. */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../scenes.h"

static int status_field(int pid, const char *format)
{
	char line[256];
	int value = 0;

	snprintf(line, sizeof(line), "/proc/%d/status", pid);

	FILE *file = fopen(line, "r");

	while (file && fgets(line, sizeof(line), file) && sscanf(line, format, &value) != 1)
		continue;
	if (file)
		fclose(file);
	return value;
}

static int is_ancestor(int tid, int pid)
{
	int reader = status_field(tid, "Tgid: %d");

	while (pid && pid != reader)
		pid = status_field(pid, "PPid: %d");
	return pid != 0;
}

int main(int argc, char *argv[])
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_readv, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog filter = {sizeof(rules) / sizeof(*rules), rules};
	int calls[2] = {0};
	int status;

	CHECK(argc > 1 && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);

	int asker = (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
				 SECCOMP_FILTER_FLAG_NEW_LISTENER, &filter);

	CHECK(asker >= 0);
	if (fork() == 0)
		_exit(execvp(argv[1], argv + 1));
	while (waitpid(-1, &status, WNOHANG) == 0) {
		struct seccomp_notif call = {0};

		if (poll(&(struct pollfd){asker, POLLIN, 0}, 1, 50) <= 0 ||
		    ioctl(asker, SECCOMP_IOCTL_NOTIF_RECV, &call) != 0)
			continue;

		int may = is_ancestor((int)call.pid, (int)call.data.args[0]);

		calls[may]++;
		ioctl(asker, SECCOMP_IOCTL_NOTIF_SEND,
		      &(struct seccomp_notif_resp){.id = call.id,
						   .error = may ? 0 : -EPERM,
						   .flags = may ? SECCOMP_USER_NOTIF_FLAG_CONTINUE
								: 0});
	}
	printf("%d %d\n", calls[1], calls[0]);
	return status != 0;
}
