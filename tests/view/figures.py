"""Reads the SVG figures, as a strict XML parser does."""

import re
from xml.etree import ElementTree

SVG = "{http://www.w3.org/2000/svg}"


class Figure:
    def __init__(self, text):
        self.root = ElementTree.fromstring(text)
        self.texts = [each.text for each in self.root.iter(f"{SVG}text")]

    def shapes(self, tag, colour):
        return [each for each in self.root.iter(SVG + tag) if each.get("class") == colour]

    def titles(self):
        return [each.text for each in self.root.iter(f"{SVG}title")]

    def heat(self, colour):
        """The opacity of a heat map's layer, by row and column."""
        return {
            (int(y), int(x) + step): float(path.get("fill-opacity"))
            for path in self.shapes("path", colour)
            for x, y, length in re.findall(r"M(\d+) (\d+)h(\d+)", path.get("d"))
            for step in range(int(length))
        }

    def mpi_shares(self, columns):
        """Of each cell's time, where no GPU is busy and all was recorded."""
        cells = self.heat("communication")
        rows = 1 + max(row for row, _ in cells)
        return [[cells.get((row, column), 0) for column in range(columns)] for row in range(rows)]
