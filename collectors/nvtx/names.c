/* Domains, registered strings, and the names of categories, threads and other resources. */
#include "collectors/nvtx/handlers.h"
#include "collectors/nvtx/messages.h"

const char *on_domain_create_wide(const wchar_t *name)
{
	AUTO_MESSAGE narrow = wide_text(name);

	return string_register(narrow.text.chars);
}

const char *on_register(const char *domain, const char *chars)
{
	(void)domain;
	return string_register(chars);
}

const char *on_register_wide(const char *domain, const wchar_t *wide)
{
	(void)domain;
	return on_domain_create_wide(wide);
}

void on_domain_category(const char *domain, uint32_t category, const char *name)
{
	trace_core_record(FACT_NVTX_CATEGORY(.domain = domain, .category = category, .name = name));
}

void on_domain_category_wide(const char *domain, uint32_t category, const wchar_t *name)
{
	AUTO_MESSAGE narrow = wide_text(name);

	on_domain_category(domain, category, narrow.text.chars);
}

void on_category(uint32_t category, const char *name)
{
	on_domain_category(NULL, category, name);
}

void on_category_wide(uint32_t category, const wchar_t *name)
{
	on_domain_category_wide(NULL, category, name);
}

static void name_resource(const char *domain, int32_t type, int64_t identifier,
			  struct message message)
{
	AUTO_MESSAGE name = message_text(message);

	trace_core_record(FACT_NVTX_RESOURCE(.domain = domain, .type = type,
					     .identifier = identifier, .name = name.text.chars));
}

/* A name stays in the report, so the handle need only differ from NULL. */
const void *on_resource_create(const char *domain, const struct resource_attributes *attributes)
{
	if (!attributes)
		return NULL;
	name_resource(domain, attributes->type, attributes->identifier, attributes->message);
	return "resource";
}

#define DEFINE_NAMERS(thing, resource_type, identifier_type)                                       \
	void on_name_##thing(identifier_type identifier, const char *name)                         \
	{                                                                                          \
		name_resource(NULL, resource_type, identifier,                                     \
			      (struct message){MESSAGE_ASCII, name});                              \
	}                                                                                          \
	void on_name_##thing##_wide(identifier_type identifier, const wchar_t *name)               \
	{                                                                                          \
		name_resource(NULL, resource_type, identifier,                                     \
			      (struct message){MESSAGE_WIDE, name});                               \
	}

NAMED_RESOURCES(DEFINE_NAMERS)
