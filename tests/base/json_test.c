#include "base/json.h"
#include "support/test.h"

static void add_example(struct json *json)
{
	json_id(json, "unknown", -1);
	json_string(json, "none", NULL);
	json_numbers(json, "pair", (uint64_t[]){ 1, 2 }, 2);
	json_open(json, "inner", '{');
	json_hex(json, "ip", 0x1f);
	json_decimal(json, "share", 5, 3);
	json_close(json, '}');
}

static void commas_come_between_items(void **state)
{
	AUTO_TEXT struct text text = { 0 };
	struct json json = { .text = &text };

	json_open(&json, NULL, '{');
	add_example(&json);
	json_new_line(&json);
	json_flag(&json, "last", true);
	json_close(&json, '}');
	assert_string_equal(text_terminated(&text), "{\"none\":null,\"pair\":[1,2],"
						    "\"inner\":{\"ip\":\"0x1f\",\"share\":0.005},\n"
						    "\"last\":true}");
}

static void a_block_has_a_line_for_each_item(void **state)
{
	AUTO_TEXT struct text text = { 0 };
	struct json json = { .text = &text, .spaced = true };

	json_open_block(&json, NULL, '{');
	add_example(&json);
	json_open_block(&json, "empty", '[');
	json_close(&json, ']');
	json_open_block(&json, "list", '[');
	json_signed(&json, NULL, -1);
	json_close(&json, ']');
	json_close(&json, '}');
	assert_string_equal(text_terminated(&text),
			    "{\n"
			    "  \"none\": null,\n"
			    "  \"pair\": [1, 2],\n"
			    "  \"inner\": {\"ip\": \"0x1f\", \"share\": 0.005},\n"
			    "  \"empty\": [],\n"
			    "  \"list\": [\n"
			    "    -1\n"
			    "  ]\n"
			    "}");
}

static void the_text_can_be_emptied_between_items(void **state)
{
	AUTO_TEXT struct text text = { 0 };
	struct json json = { .text = &text };

	json_open(&json, NULL, '[');
	json_number(&json, NULL, 1);
	text.size = 0;
	json_number(&json, NULL, 2);
	assert_string_equal(text_terminated(&text), ",2");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(commas_come_between_items),
		cmocka_unit_test(a_block_has_a_line_for_each_item),
		cmocka_unit_test(the_text_can_be_emptied_between_items),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
