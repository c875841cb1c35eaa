// SPDX-License-Identifier: GPL-2.0-or-later
#include "pipeline/push_client.h"

#define CURL_DISABLE_TYPECHECK
#include <curl/curl.h>
#include <dlfcn.h>
#include <inttypes.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "base/text.h"
#include "base/version.h"

#define REQUEST_SECONDS 30L
#define ANSWER_KEPT 4096

/* With the thirty libraries that it brings, libcurl would slow the start of every other command. */
#define LIBCURL "libcurl.so.4"
// clang-format off
#define LIBCURL_FUNCTIONS(F) \
	F(easy_init) F(easy_cleanup) F(easy_setopt) F(easy_perform) F(easy_getinfo) \
	F(easy_strerror) F(easy_escape) F(free) F(slist_append) F(slist_free_all) \
	F(url) F(url_set) F(url_cleanup)
// clang-format on
#define DECLARE(name) __typeof__(curl_##name) *call_##name;
#define LOAD(name) client->call_##name = dlsym(library, "curl_" #name);
#define CURL_CALL(client, name, ...) (client)->call_##name(__VA_ARGS__)
#define SET(client, option, value) \
	CURL_CALL(client, easy_setopt, (client)->curl, CURLOPT_##option, value)

struct push_client {
	LIBCURL_FUNCTIONS(DECLARE)
	CURL *curl;
	struct curl_slist *headers;
	char *url; /* of the ingest handler */
	char *secrets[PUSH_CA_FILE];
	const _Atomic uint64_t *deadline;
	struct buffer answer;
};

static size_t push_client_read(const char *bytes, size_t size, size_t count, void *context)
{
	struct buffer *answer = context;

	buffer_add(answer, bytes, MIN(size * count, ANSWER_KEPT - answer->count));
	return size * count;
}

static int push_client_is_late(void *context, UNUSED curl_off_t to_get, UNUSED curl_off_t got,
			       UNUSED curl_off_t to_send, UNUSED curl_off_t sent)
{
	const struct push_client *client = context;

	return clock_now() >= *client->deadline;
}

/* No message repeats the URL before it is known to hold no password. */
static bool push_client_set_url(struct push_client *client, const char *given, struct error *err)
{
	AUTO_FREE char *copy = mem_strdup(given);
	char *url = text_trim(copy);

	if (strpbrk(url, "@?#"))
		return error_usage(
			err,
			"--push takes a URL with no user, password or query; put credentials in SAMPLETOP_PUSH_USER and SAMPLETOP_PUSH_PASSWORD, or use --push-config");

	CURLU *parsed = CURL_CALL(client, url);
	CURLUcode problem = CURL_CALL(client, url_set, parsed, CURLUPART_URL, url, 0);

	CURL_CALL(client, url_cleanup, parsed);
	if (problem ||
	    (strncasecmp(url, "http://", 7) != 0 && strncasecmp(url, "https://", 8) != 0))
		return error_usage(
			err, "--push takes a URL such as http://localhost:4040 or https://HOST");
	while (text_ends_with(url, "/"))
		url[strlen(url) - 1] = '\0';
	client->url = mem_printf("%s%s", url, text_ends_with(url, "/ingest") ? "" : "/ingest");
	return true;
}

static void push_client_add_header(struct push_client *client, const char *start, const char *value)
{
	AUTO_FREE char *line = value ? mem_printf("%s%s", start, value) : NULL;

	if (line)
		client->headers = CURL_CALL(client, slist_append, client->headers, line);
}

static void push_client_configure(struct push_client *client, char *const settings[PUSH_SETTINGS])
{
	push_client_add_header(client, "Content-Type: ", "application/octet-stream");
	push_client_add_header(client, "Expect:", "");
	push_client_add_header(client, "User-Agent: sampletop/", sampletop_version);
	push_client_add_header(client, "Authorization: Bearer ", settings[PUSH_TOKEN]);
	push_client_add_header(client, "X-Scope-OrgID: ", settings[PUSH_TENANT]);
	SET(client, HTTPHEADER, client->headers);
	if (settings[PUSH_USER]) {
		SET(client, USERNAME, settings[PUSH_USER]);
		SET(client, PASSWORD, settings[PUSH_PASSWORD]);
	}
	if (settings[PUSH_CA_FILE])
		SET(client, CAINFO, settings[PUSH_CA_FILE]);
	SET(client, NOSIGNAL, 1L);
	SET(client, TIMEOUT, REQUEST_SECONDS);
	SET(client, WRITEFUNCTION, push_client_read);
	SET(client, WRITEDATA, &client->answer);
	SET(client, NOPROGRESS, 0L);
	SET(client, XFERINFOFUNCTION, push_client_is_late);
	SET(client, XFERINFODATA, client);
	for (size_t i = 0; i < ARRAY_SIZE(client->secrets); i++)
		client->secrets[i] = settings[i] ? mem_strdup(settings[i]) : NULL;
}

struct push_client *push_client_create(const char *url, char *const settings[PUSH_SETTINGS],
				       const _Atomic uint64_t *deadline, struct error *err)
{
	void *library = dlopen(LIBCURL, RTLD_LAZY);

	if (!library) {
		error_set(err, "--push needs libcurl (Debian's libcurl4): %s", dlerror());
		return NULL;
	}

	struct push_client *client = mem_new(struct push_client);

	LIBCURL_FUNCTIONS(LOAD)
	client->deadline = deadline;
	client->curl = CURL_CALL(client, easy_init);
	if ((client->curl || error_set(err, "cannot start libcurl")) &&
	    push_client_set_url(client, url, err)) {
		push_client_configure(client, settings);
		return client;
	}
	push_client_destroy(client);
	return NULL;
}

void push_client_destroy(struct push_client *client)
{
	if (!client)
		return;
	CURL_CALL(client, easy_cleanup, client->curl);
	CURL_CALL(client, slist_free_all, client->headers);
	for (size_t i = 0; i < ARRAY_SIZE(client->secrets); i++)
		free(client->secrets[i]);
	vec_free(&client->answer);
	free(client->url);
	free(client);
}

/* The start of what the server said of a profile, unless that repeats any of the credentials. */
static const char *push_client_answer(struct push_client *client)
{
	char *answer = text_trim(buffer_text(&client->answer));

	for (size_t i = 0; i < ARRAY_SIZE(client->secrets); i++)
		if (client->secrets[i] && strstr(answer, client->secrets[i]))
			return "";
	if (strcasestr(answer, "basic "))
		return "";
	answer[MIN(strcspn(answer, "\r\n"), 200)] = '\0';
	return answer;
}

static enum push_result push_client_judge(struct push_client *client, long status,
					  struct error *err)
{
	const char *why = "";

	if (status / 100 == 2)
		return PUSH_TAKEN;
	if (status == 401 || status == 403)
		why = "check the credentials and the tenant";
	else if (status == 404 || status == 405 || status / 100 == 3)
		why = "check the URL; redirections are not followed";
	else if (status == 429)
		why = "a limit on the rate or on series was reached";
	else if (status == 400 || status == 422)
		why = push_client_answer(client);
	error_set(err, "%s answered with status %ld%s%s", client->url, status, *why ? ": " : "",
		  why);
	return status == 408 || status == 429 || (status / 100 == 5 && status != 501)
		       ? PUSH_TRY_AGAIN
		       : PUSH_REFUSED;
}

enum push_result push_client_send(struct push_client *client, const struct upload *upload,
				  uint64_t *delay, struct error *err)
{
	char *series = CURL_CALL(client, easy_escape, client->curl, upload->series, 0);
	AUTO_FREE char *url = mem_printf(
		"%s?format=pprof&spyName=sampletop&from=%" PRIu64 "&until=%" PRIu64 "&name=%s",
		client->url, upload->from / SEC, (upload->to + SEC - 1) / SEC, series);
	curl_off_t seconds = 0;
	long status = 0;

	CURL_CALL(client, free, series);
	client->answer.count = 0;
	SET(client, URL, url);
	SET(client, POSTFIELDSIZE_LARGE, (curl_off_t)upload->size);
	SET(client, POSTFIELDS, upload->body);

	CURLcode code = CURL_CALL(client, easy_perform, client->curl);

	CURL_CALL(client, easy_getinfo, client->curl, CURLINFO_RESPONSE_CODE, &status);
	CURL_CALL(client, easy_getinfo, client->curl, CURLINFO_RETRY_AFTER, &seconds);
	*delay = (uint64_t)CLAMP(seconds, 0, 3600) * SEC;
	if (!code)
		return push_client_judge(client, status, err);
	if (code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE) {
		error_set(
			err,
			"cannot verify the certificate of %s; SAMPLETOP_PUSH_CA_FILE names a private authority's",
			client->url);
		return PUSH_REFUSED;
	}
	error_set(err, "cannot reach %s: %s", client->url,
		  code == CURLE_ABORTED_BY_CALLBACK ? "it did not answer before the end of the run"
						    : CURL_CALL(client, easy_strerror, code));
	return PUSH_TRY_AGAIN;
}
