/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Prints each option of a Linux tree as a line of JSON, for kconfig.py. It is linked with that
 * tree's own Kconfig parser, since the language changes from release to release.
 */
#include <stdio.h>

#include "lkc.h"

/* Values and constants may be any text, and only y, m and names matter. */
static void print_name(const struct symbol *symbol)
{
	putchar('"');
	for (const char *c = symbol->name; c && *c; c++)
		putchar(*c < ' ' || *c > '~' || *c == '"' || *c == '\\' ? '?' : *c);
	putchar('"');
}

/* As [OPERATOR, VALUE, OPERANDS...], with the values n, m and y as 0, 1 and 2. */
static void print_expression(struct expr *expression)
{
	int value = expr_calc_value(expression);

	/* In older trees, the members of a choice depend on it, and it has no name. */
	if (expression && expression->type == E_SYMBOL && sym_is_choice(expression->left.sym)) {
		struct property *prompt = expression->left.sym->prop;

		while (prompt && !prompt->text)
			prompt = prompt->next;
		print_expression(prompt ? prompt->visible.expr : NULL);
		return;
	}
	if (!expression) {
		printf("[\"symbol\",%d,\"y\"]", value);
		return;
	}
	switch (expression->type) {
	case E_SYMBOL:
		printf("[\"symbol\",%d,", value);
		print_name(expression->left.sym);
		break;
	case E_NOT:
		printf("[\"!\",%d,", value);
		print_expression(expression->left.expr);
		break;
	case E_AND:
	case E_OR:
		printf("[\"%s\",%d,", expression->type == E_AND ? "&&" : "||", value);
		print_expression(expression->left.expr);
		putchar(',');
		print_expression(expression->right.expr);
		break;
	case E_EQUAL:
	case E_UNEQUAL:
		printf("[\"%s\",%d,", expression->type == E_EQUAL ? "=" : "!=", value);
		print_name(expression->left.sym);
		putchar(',');
		print_name(expression->right.sym);
		break;
	default:
		printf("[\"comparison\",%d", value);
	}
	putchar(']');
}

static void print_option(struct symbol *symbol)
{
	struct property *property;
	const char *comma = "";

	sym_calc_value(symbol);
	printf("{\"name\":");
	print_name(symbol);
	printf(",\"value\":%d,\"prompts\":[", sym_get_tristate_value(symbol));
	for (property = symbol->prop; property; property = property->next) {
		if (property->text) {
			printf("%s", comma);
			print_expression(property->visible.expr);
			comma = ",";
		}
	}
	printf("],\"defaults\":[");
	comma = "";
	for (property = symbol->prop; property; property = property->next) {
		if (property->type == P_DEFAULT) {
			printf("%s[", comma);
			print_expression(property->visible.expr);
			putchar(',');
			print_expression(property->expr);
			putchar(']');
			comma = ",";
		}
	}
	printf("],\"selected_by\":");
	if (symbol->rev_dep.expr)
		print_expression(symbol->rev_dep.expr);
	else
		printf("null");
	puts("}");
}

static void print_menu(struct menu *menu)
{
	for (; menu; menu = menu->next) {
		if (menu->sym && !sym_is_choice(menu->sym))
			print_option(menu->sym);
		print_menu(menu->list);
	}
}

int main(void)
{
	conf_parse("Kconfig");
	if (conf_read(NULL))
		return 1;
	if (!freopen("horus-options.json", "w", stdout))
		return 1;
	print_menu(rootmenu.list);
	return fclose(stdout) != 0;
}
