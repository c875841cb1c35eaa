// SPDX-License-Identifier: GPL-2.0-or-later
/* The target of Xen domains, chosen by name or id. */
#include "base/buffer.h"
#include "base/text.h"
#include "capture/target/kinds.h"
#include "capture/xen/hypervisor.h"

bool target_has_domain(const struct target *target, uint32_t domain)
{
	vec_for_each(id, &target->ids)
		if ((uint32_t)*id == domain)
			return true;
	return false;
}

static char *domain_name(const struct target *target, uint32_t domain)
{
	char *name = target->xen->ops->name(target->xen, domain);

	return name ? name : mem_printf("Domain-%u", domain);
}

/* An id comes before a name, as with xl, and a name in the case that was typed before others. */
static const struct domain_info *domains_find(const struct target *target,
					      const struct domain_list *domains, const char *word)
{
	const struct domain_info *found = NULL;
	int best = 0;

	vec_for_each(domain, domains) {
		AUTO_FREE char *id = mem_printf("%u", domain->id);
		AUTO_FREE char *name = domain_name(target, domain->id);
		int fit = !strcmp(word, id) ? 3 : !strcmp(word, name) ? 2 : !strcasecmp(word, name);

		if (fit > best)
			found = domain;
		best = MAX(best, fit);
	}
	return found;
}

static bool domains_refuse(const struct target *target, const struct domain_list *domains,
			   const char *word, struct error *err)
{
	struct buffer names = { 0 };

	vec_for_each(domain, domains) {
		AUTO_FREE char *name = domain->id ? domain_name(target, domain->id) : NULL;

		if (name)
			buffer_printf(&names, "%s%s (%u)", names.count ? ", " : "", name,
				      domain->id);
	}
	error_set(err, "no VM '%s': %s%s", word,
		  names.count ? "the Xen domains are " : "Xen runs no domain but dom0",
		  buffer_text(&names));
	vec_free(&names);
	return false;
}

static bool domains_add(struct target *target, const struct domain_list *domains, const char *word,
			struct error *err)
{
	const struct domain_info *domain = domains_find(target, domains, word);

	if (!domain)
		return domains_refuse(target, domains, word, err);
	if (!domain->id)
		return error_set(err, "'%s' is dom0, where sampletop runs; profile it with -a",
				 word);
	if (!target->xen->ops->can_sample(target->xen, domain->id, err))
		return error_set(err, "cannot profile the Xen domain '%s': %s", word, err->message);
	if (!target_has_domain(target, domain->id))
		vec_push(&target->ids, (pid_t)domain->id);
	return true;
}

static bool domains_resolve(struct target *target, struct error *err)
{
	CLEANUP(domain_list_deinit) struct domain_list domains = { 0 };
	AUTO_FREE char *copy = mem_strdup(target->vm);
	char *rest = text_trim(copy);

	if (!target->xen && !(target->xen = hypervisor_open(err)))
		return error_set(err, "cannot profile a Xen domain: %s", err->message);
	target->xen->ops->list(target->xen, &domains);
	/* A name may hold a comma. */
	for (char *word;
	     (word = strsep(&rest, domains_find(target, &domains, rest ? rest : "") ? "" : ","));)
		if (!domains_add(target, &domains, text_trim(word), err))
			return false;

	AUTO_FREE char *name = domain_name(target, (uint32_t)target->ids.at[0]);

	target->name = target->ids.count > 1
			       ? mem_printf("%zu Xen domains", target->ids.count)
			       : mem_printf("%s (domain %d)", name, target->ids.at[0]);
	return true;
}

static bool domains_have_ended(struct target *target)
{
	CLEANUP(domain_list_deinit) struct domain_list domains = { 0 };

	if (!target->xen->ops->list(target->xen, &domains))
		return false;
	vec_for_each(domain, &domains)
		if (target_has_domain(target, domain->id))
			return false;
	return true;
}

uint64_t target_domains_time(const struct target *target)
{
	CLEANUP(domain_list_deinit) struct domain_list domains = { 0 };
	uint64_t time = 0;

	target->xen->ops->list(target->xen, &domains);
	vec_for_each(domain, &domains)
		if (target_has_domain(target, domain->id))
			time += domain->cpu_time;
	return time;
}

const struct target_ops target_domains_ops = {
	.unit = TARGET_UNIT_DOMAIN,
	.resolve = domains_resolve,
	.has_ended = domains_have_ended,
};
