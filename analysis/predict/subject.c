#include "analysis/predict/subject.h"

#include "analysis/predict/support.h"

int subject_begin(struct subject *subject, const struct model *model, const struct needs *needs)
{
	*subject = (struct subject){.model = model};
	return support_check_record(model)
		       ?: replay_begin(&subject->replay, model, needs) ?: support_check_replay(subject);
}

int subject_study(struct subject *subject)
{
	const struct lanes *lanes = &subject->replay.lanes;

	if (subject->is_studied)
		return 0;
	work_samples_free(&subject->samples);
	if (work_samples_load(&subject->samples, lanes) < 0)
		return -1;
	components_find(&subject->components, lanes, &subject->samples);
	subject->is_studied = true;
	return 0;
}

void subject_take_loops(struct subject *subject, const struct iterations *iterations)
{
	size_t count = subject->model->ranks.count;

	subject->scaled_times = allocate(count, sizeof(*subject->scaled_times));
	for (size_t rank = 0; rank < count; rank++)
		subject->scaled_times[rank] =
			iterations->loops[rank].count ? iterations->loops[rank].steady : ALL_TIME;
}

void subject_end(struct subject *subject)
{
	free(subject->scaled_times);
	components_free(&subject->components);
	work_samples_free(&subject->samples);
	text_list_free(&subject->assumptions);
	replay_end(&subject->replay);
}
