#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""Turns the output of `tmux capture-pane -epN` into an SVG picture of that screen.

usage: picture.py COLUMNS [light] <CAPTURE >SVG
"""
import html
import itertools
import re
import sys
import unicodedata

WIDTH, HEIGHT, MARGIN = 9, 18, 10
BASIC = "000000 cd3131 0dbc79 c7b810 2472c8 bc3fbc 11a8cd e5e5e5".split()
BRIGHT = "666666 f14c4c 23d18b f5f543 3b8eea d670d6 29b8db ffffff".split()
# Glyphs that must join their neighbours are drawn, as terminals draw them: x, y, width, height.
SHAPES = {glyph: [(0, 1 - n / 8, 1, n / 8)] for n, glyph in enumerate("▁▂▃▄▅▆▇█", 1)}
SHAPES.update({glyph: [(0, 0, n / 8, 1)] for n, glyph in enumerate("▏▎▍▌▋▊▉", 1)})
ACROSS, DOWN = (0, 8 / 18, 1, 1 / 18), (4 / 9, 0, 1 / 9, 1)
SHAPES.update({"━": [(0, 7 / 18, 1, 4 / 18)], "╸": [(0, 7 / 18, 0.5, 4 / 18)]})
SHAPES.update({"┌": [(4 / 9, 8 / 18, 5 / 9, 1 / 18), (4 / 9, 0.5, 1 / 9, 0.5)]})
SHAPES.update({"├": [(4 / 9, 8 / 18, 5 / 9, 1 / 18), DOWN]})
SHAPES.update({"─": [ACROSS], "│": [DOWN], "┬": [ACROSS, (4 / 9, 0.5, 1 / 9, 0.5)]})
SHAPES.update({"═": [(0, 6 / 18, 1, 1 / 18), (0, 10 / 18, 1, 1 / 18)], "┃": [(3 / 9, 0, 3 / 9, 1)]})


def colour(index):
    if index < 16:
        return "#" + (BASIC + BRIGHT)[index]
    if index >= 232:
        return "#" + "%02x" % (8 + 10 * (index - 232)) * 3
    levels = ((index - 16) // step % 6 for step in (36, 6, 1))
    return "#" + "".join("%02x" % (level and 55 + 40 * level) for level in levels)


def apply(style, codes):
    codes = iter(int(code or 0) for code in codes.split(";"))
    for code in codes:
        side = "front" if code // 10 in (3, 9) else "back"
        if code == 0:
            style.clear()
        elif code in (1, 2, 4, 7):
            style[code] = True
        elif code in (22, 24, 27):
            for attribute in (1, 2) if code == 22 else (code - 20,):
                style.pop(attribute, None)
        elif code in (38, 48):
            next(codes)
            style[side] = colour(next(codes))
        elif code in (39, 49):
            style.pop(side, None)
        elif code >= 30:
            style[side] = colour(code % 10 + (8 if code >= 90 else 0))


def cells(line, style, ink, paper):
    """Yields each character's column, text and look."""
    column = 0
    for codes, text in re.findall(r"\033\[([0-9;]*)m|([^\033\016\017])", line):
        if not text:
            apply(style, codes)
            continue
        front, back = style.get("front", ink), style.get("back", paper)
        if 7 in style:
            front, back = back, front
        yield column, text, (front, back, 1 in style, 2 in style, 4 in style)
        if not unicodedata.combining(text):
            column += 2 if unicodedata.east_asian_width(text) in "WF" else 1


def rectangle(x, y, width, height):
    return "M%.4g %.4gh%.4gv%.4gh%.4gz" % (
        x * WIDTH, y * HEIGHT, width * WIDTH, height * HEIGHT, -width * WIDTH)


def draw_run(row, run, look, paper):
    front, back, bold, dim, underlined = look
    paint = f'fill="{front}"' + (' opacity=".6"' if dim else "")
    shapes = "".join(rectangle(column + x, row + y, width, height)
                     for column, text, _ in run for x, y, width, height in SHAPES.get(text, ()))
    letters = [cell for cell in run if cell[1] not in SHAPES and cell[1] != " "]
    if back != paper:
        yield f'<path fill="{back}" d="{rectangle(run[0][0], row, run[-1][0] + 1 - run[0][0], 1)}"/>'
    if shapes:
        yield f'<path {paint} d="{shapes}"/>'
    if underlined:
        line = rectangle(run[0][0], row + 17 / 18, run[-1][0] + 1 - run[0][0], 1 / 18)
        yield f'<path {paint} d="{line}"/>'
    paint += ' font-weight="bold"' * bold
    for _, word in itertools.groupby(enumerate(letters), lambda cell: cell[1][0] - cell[0]):
        word = [cell for _, cell in word]
        yield (f'<text x="{word[0][0] * WIDTH}" y="{row * HEIGHT + 14}" {paint}'
               f' textLength="{len(word) * WIDTH}">'
               f'{html.escape("".join(cell[1] for cell in word))}</text>')


def main():
    ink, paper = ("#1f2328", "#ffffff") if "light" in sys.argv else ("#d8dee4", "#14181d")
    lines = sys.stdin.buffer.read().decode().removesuffix("\n").split("\n")
    width, height = int(sys.argv[1]) * WIDTH + 2 * MARGIN, len(lines) * HEIGHT + 2 * MARGIN
    style = {}
    print(f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}"'
          f' viewBox="0 0 {width} {height}" font-size="15" shape-rendering="crispEdges"'
          ' font-family="DejaVu Sans Mono,Menlo,Consolas,monospace">')
    print(f'<rect width="{width}" height="{height}" fill="{paper}"/>')
    print(f'<g transform="translate({MARGIN} {MARGIN})">')
    for row, line in enumerate(lines):
        runs = itertools.groupby(cells(line, style, ink, paper), lambda cell: cell[2])
        print("".join(part for look, run in runs for part in draw_run(row, list(run), look, paper)))
    print("</g></svg>")


main()
