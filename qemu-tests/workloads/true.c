/* true: does nothing, to show what starting a program costs. */
int main(void)
{
    return 0;
}
