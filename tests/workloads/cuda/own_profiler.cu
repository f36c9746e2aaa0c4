/* A program that subscribes to CUPTI itself after so many launches, and counts the next five. */
#include <cupti.h>
#include <mpi.h>

#include "scenes.h"

static void CUPTIAPI count(void *seen, CUpti_CallbackDomain, CUpti_CallbackId, const void *data)
{
	const CUpti_CallbackData *call = (const CUpti_CallbackData *)data;

	*(int *)seen += call->callbackSite == CUPTI_API_ENTER &&
			strstr(call->functionName, "LaunchKernel") != NULL;
}

int main(int argc, char *argv[])
{
	CUpti_SubscriberHandle subscriber;
	int seen = 0;

	MPI_Init(&argc, &argv);
	for (int index = 0; index < atoi(argv[1]); index++) {
		spin<<<1, 1>>>(1000);
		CHECK(cudaDeviceSynchronize());
	}
	CHECK(cuptiSubscribe(&subscriber, count, &seen));
	CHECK(cuptiEnableDomain(1, subscriber, CUPTI_CB_DOMAIN_RUNTIME_API));
	for (int index = 0; index < 5; index++)
		spin<<<1, 1>>>(1000);
	CHECK(cudaDeviceSynchronize());
	CHECK(cuptiUnsubscribe(subscriber));
	printf("%d\n", seen);
	MPI_Barrier(MPI_COMM_WORLD);
	return MPI_Finalize();
}
