/* Names code addresses of this process. */
#pragma once

#include "records.h"

/* See site_describe(). Without `inlines`, there is one visit. One thread at a time. */
void symbols_visit(const void *address, bool inlines,
		   void (*visit)(const struct record_site *, void *), void *argument);

/* Records the `site` fact for a return address. One thread at a time. */
void symbols_record_site(const void *address);

/* Loads what the above needs. It calls the loader, so no lock of ours may be held. */
void symbols_load(void);
