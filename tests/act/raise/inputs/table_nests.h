/* What the nests that table_nests.py generates can use, beyond nests.h. */
#pragma push_macro("T")
#undef T
#include <vector>
#pragma pop_macro("T")

#include "nests.h"

#define APART __attribute__((noinline, unused))

/* The trials differ in `ld`, and so in the rows that they get: side by side, in turn with those of another table,
 * overlapping, repeated or descending. */
struct Pointers {
    T *rows[WIDTH];
    APART Pointers(T *start, long ld, long n)
    {
        for (int row = 0; row < WIDTH; row++)
            rows[row] = ld == 22 ? start + (WIDTH - 1 - row) * WIDTH : start + row * (ld == 12 && n > 1 ? WIDTH : ld);
        if (n == 12 && ld == 14)
            rows[7] = rows[2];
    }
};

class Hidden {
    T **rows_;

public:
    explicit Hidden(T **rows) : rows_(rows) {}
    T *operator[](int row) { return rows_[row]; }
    T &operator()(long row, long column) { return rows_[row][column - 1]; }
};

/* A copy of an array, which is written back at the end. A ragged one has rows of 22 to 24 elements. */
struct Nested {
    T *origin;
    std::vector<std::vector<T>> rows;
    APART explicit Nested(T *start) : origin(start)
    {
        for (int row = 0; row < WIDTH - 1; row++)
            rows.emplace_back(start + row * WIDTH, start + row * WIDTH + WIDTH - row % 3);
    }
    APART ~Nested()
    {
        for (size_t row = 0; row < rows.size(); row++)
            for (size_t column = 0; column < rows[row].size(); column++)
                origin[row * WIDTH + column] += rows[row][column];
    }
};

/* Its sums depend on their order, and OpenMP cannot reduce it. */
struct Fussy {
    T value;
    Fussy(T start) : value(start) {}
    Fussy &operator+=(T more) { return *this = value / 2 + more; }
    operator T() const { return value; }
};
