/* Uses each part of NVTX, through NVIDIA's own headers. */
#include <nvtx3/nvToolsExt.h>
#include <nvtx3/nvToolsExtSync.h>
#if __has_include(<nvtx3/nvToolsExtPayload.h>)
#include <nvtx3/nvToolsExtPayload.h>
#endif
#include <pthread.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../scenes.h"

enum {
	THREADS = 8,
	RANGES = 1000000,
	DEEP = 70000,
	MANY = 10000,
	LONG_NAME_BYTES = 100000,
};

static nvtxEventAttributes_t named(const char *name)
{
	return (nvtxEventAttributes_t){.version = NVTX_VERSION,
				       .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
				       .messageType = NVTX_MESSAGE_TYPE_ASCII,
				       .message.ascii = name};
}

/* The ranges of two domains cross, which one stack for both would get wrong. */
static void domains(void)
{
	nvtxDomainHandle_t ocean = nvtxDomainCreateA("ocean");
	nvtxEventAttributes_t tide = named("tide");

	CHECK(nvtxRangePop() < 0);
	CHECK(nvtxRangePushA("outer") == 0);
	CHECK(nvtxRangePushW(L"inner") == 1);
	CHECK(nvtxDomainRangePushEx(ocean, &tide) == 0);
	CHECK(nvtxRangePop() == 1);
	CHECK(nvtxRangePop() == 0);
	nvtxMarkA("between");
	CHECK(nvtxDomainRangePop(nvtxDomainCreateW(L"ocean")) == 0);
	CHECK(nvtxDomainRangePop(ocean) < 0);
	nvtxDomainDestroy(ocean);
	nvtxRangePushA("never popped");
}

static void attributes(void)
{
	nvtxDomainHandle_t ocean = nvtxDomainCreateA("ocean");
	char changing[] = "registered";
	nvtxEventAttributes_t event = named(NULL);

	event.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
	event.message.registered = nvtxDomainRegisterStringA(ocean, changing);
	changing[0] = 'X';
	event.category = 7;
	event.colorType = NVTX_COLOR_ARGB;
	event.color = 0xff00ff00;
	nvtxDomainMarkEx(ocean, &event);
	event.message.registered = nvtxDomainRegisterStringW(NULL, L"\u00e5\u6d77\U0001f30a");
	nvtxMarkEx(&event);
	nvtxDomainNameCategoryA(ocean, 7, "waves");
	nvtxNameCategoryA(7, "first name");
	nvtxNameCategoryW(7, L"second name");
	nvtxMarkA(changing);
	changing[0] = 'Y';
	nvtxMarkA(changing);
	nvtxMarkA(NULL);
}

static void payloads(void)
{
	nvtxEventAttributes_t event = named("payload");

#define MARK_WITH(type, member, value)                                                             \
	event.payloadType = NVTX_PAYLOAD_TYPE_##type;                                              \
	event.payload.member = value;                                                              \
	nvtxMarkEx(&event)

	MARK_WITH(UNSIGNED_INT64, ullValue, 1ULL << 62);
	MARK_WITH(INT64, llValue, INT64_MIN);
	MARK_WITH(DOUBLE, dValue, 0.1);
	MARK_WITH(UNSIGNED_INT32, uiValue, 4000000000U);
	MARK_WITH(INT32, iValue, -5);
	MARK_WITH(FLOAT, fValue, 1.5F);
}

static void *end_range(void *range)
{
	nvtxNameOsThreadW((uint32_t)syscall(SYS_gettid), L"closer");
	nvtxRangeEnd(*(nvtxRangeId_t *)range);
	return NULL;
}

static void handover(void)
{
	nvtxRangeId_t first = nvtxRangeStartA("handed over");
	nvtxRangeId_t second = nvtxRangeStartW(L"kept");
	nvtxResourceAttributes_t resource = {.identifierType = NVTX_RESOURCE_TYPE_GENERIC_HANDLE,
					     .identifier.ullValue = 42,
					     .messageType = NVTX_MESSAGE_TYPE_ASCII,
					     .message.ascii = "grid"};
	pthread_t thread;

	nvtxNameOsThreadA((uint32_t)getpid(), "opener");
	nvtxDomainResourceDestroy(nvtxDomainResourceCreate(NULL, &resource));
	pthread_create(&thread, NULL, end_range, &first);
	pthread_join(thread, NULL);
	nvtxRangeEnd(second);
	nvtxRangeEnd(0);
}

static void locks(void)
{
	nvtxSyncUserAttributes_t name = {.messageType = NVTX_MESSAGE_TYPE_ASCII,
					 .message.ascii = "spin"};
	nvtxSyncUser_t lock = nvtxDomainSyncUserCreate(NULL, &name);

	nvtxDomainSyncUserAcquireStart(lock);
	nvtxDomainSyncUserAcquireFailed(lock);
	nvtxDomainSyncUserAcquireStart(lock);
	nvtxDomainSyncUserAcquireSuccess(lock);
	nvtxDomainSyncUserReleasing(lock);
	nvtxDomainSyncUserDestroy(lock);
}

static void forked(void)
{
	nvtxRangePushA("parent's");
	if (fork() == 0) {
		CHECK(nvtxRangePushA("child's") == 1);
		CHECK(nvtxRangePop() == 1);
		CHECK(nvtxRangePop() == 0);
		_exit(0);
	}

	int status;

	CHECK(wait(&status) > 0 && status == 0);
	nvtxMarkA("child ended");
	nvtxRangePop();
}

static void deep(void)
{
	for (int level = 0; level < DEEP; level++)
		CHECK(nvtxRangePushA("level") == level);
	for (int level = DEEP; level-- > 0;)
		CHECK(nvtxRangePop() == level);
}

static void odd_names(void)
{
	static char name[LONG_NAME_BYTES + 1];

	nvtxMarkA("say \"it's\", a\\b\nc");
	nvtxMarkA("\xff");
	nvtxMarkA("\xfe");
	memset(name, 'n', LONG_NAME_BYTES);
	nvtxMarkA(name);
	name[LONG_NAME_BYTES - 1] = 'm';
	nvtxMarkA(name);
}

static void extension(void)
{
#ifdef NVTX3EXT_CBID_nvtxDomainIsEnabled
	nvtxPayloadSchemaAttr_t schema = {0};
	nvtxPayloadData_t data = {nvtxPayloadSchemaRegister(NULL, &schema), 1, ""};

	CHECK(nvtxDomainIsEnabled(NULL));
	CHECK(nvtxRangePushA("outer") == 0);
	CHECK(nvtxRangePushPayload(NULL, &data, 1) == 1);
	CHECK(nvtxRangePop() == 1);
	nvtxMarkPayload(NULL, &data, 1);
	CHECK(nvtxRangePopPayload(NULL, &data, 1) == 0);
	nvtxRangeEndPayload(NULL, nvtxRangeStartPayload(NULL, &data, 1), &data, 1);
#else
	puts("no payload extension");
#endif
}

/* Range "name N" is in "domain N", and they end in the order in which they began. */
static void many_domains(void)
{
	static nvtxDomainHandle_t handles[MANY];
	nvtxEventAttributes_t range = {.messageType = NVTX_MESSAGE_TYPE_REGISTERED};
	char name[32];

	for (int index = 0; index < MANY; index++) {
		sprintf(name, "domain %d", index);
		handles[index] = nvtxDomainCreateA(name);
		sprintf(name, "name %d", index);
		range.message.registered = nvtxDomainRegisterStringA(handles[index], name);
		CHECK(nvtxDomainRangePushEx(handles[index], &range) == 0);
	}
	for (int index = 0; index < MANY; index++) {
		sprintf(name, "domain %d", index);
		CHECK(nvtxDomainCreateA(name) == handles[index]);
		CHECK(nvtxDomainRangePop(handles[index]) == 0);
	}
}

static void *push_many(void *unused)
{
	for (int count = 0; count < RANGES; count++) {
		nvtxRangePushA("range");
		nvtxRangePop();
	}
	return unused;
}

static void crowd(void)
{
	pthread_t threads[THREADS];

	for (int index = 0; index < THREADS; index++)
		pthread_create(&threads[index], NULL, push_many, NULL);
	for (int index = 0; index < THREADS; index++)
		pthread_join(threads[index], NULL);
}

int main(int argc, char *argv[])
{
	static const struct scene scenes[] = {
		{"domains", domains},
		{"attributes", attributes},
		{"payloads", payloads},
		{"handover", handover},
		{"locks", locks},
		{"forked", forked},
		{"deep", deep},
		{"odd-names", odd_names},
		{"extension", extension},
		{"crowd", crowd},
		{"many-domains", many_domains},
	};

	return PLAY_SCENE(argc, argv, scenes);
}
