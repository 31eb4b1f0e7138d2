/* A plain C loop nest that reaches the crossbar:
 *
 *     perfwright compile dense.c --target crossbar --shape batch=100,inputs=200,outputs=70 --run */
void dense(int batch, int inputs, int outputs, const signed char *x, const signed char *weights,
           int *y)
{
    for (int b = 0; b < batch; b++) {
        for (int o = 0; o < outputs; o++) {
            int sum = 0;
            for (int i = 0; i < inputs; i++)
                sum += x[b * inputs + i] * weights[o * inputs + i];
            y[b * outputs + o] = sum;
        }
    }
}
